// --shape, --constant and --carry: reading them, and telling which ones a file needs.
#pragma once

#include <turnpike/network.h>

#include <string>
#include <vector>

// These throw std::invalid_argument.
turnpike::NetworkDesc::Shape parse_shape(const std::string& word);
turnpike::NetworkDesc::Constant parse_constant(const std::string& word);
turnpike::NetworkDesc::Carry parse_carry(const std::string& word);

// The input with the sizes that the descriptor gives it.
turnpike::TensorInfo with_given_sizes(turnpike::TensorInfo input,
                                      const turnpike::NetworkDesc& desc);
bool is_open(const turnpike::TensorInfo& tensor);

// From here on, `declared` is what inspecting the file gave.

// Throws std::runtime_error if an option names something that the file does not have.
void check_names(const turnpike::NetworkInfo& declared, const turnpike::NetworkDesc& desc);
// For a descriptor that has passed that check: what would get past `refusal`, as in "--shape
// state=2xNx128" and "--constant sr=VALUE".
std::vector<std::string> missing_options(const turnpike::NetworkInfo& declared,
                                         const turnpike::NetworkDesc& desc,
                                         const turnpike::Status& refusal);
// For a file that does not load yet: a guess at the inputs that choose a branch.
std::vector<std::string> likely_constants(const turnpike::NetworkInfo& declared,
                                          const turnpike::NetworkDesc& desc);
// A guess from names and shapes, as in "--carry h_out=h".
std::vector<std::string> likely_carries(const turnpike::NetworkInfo& declared,
                                        const turnpike::NetworkDesc& desc);
