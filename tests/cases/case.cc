#include "cases/case.h"

#include <algorithm>
#include <random>

namespace test {
namespace {

const std::string& metadata(const safetensors::File& file, const std::string& key) {
  const auto found = file.metadata.find(key);
  if (found == file.metadata.end()) throw std::runtime_error("the metadata has no " + key);
  return found->second;
}

double bound(const safetensors::File& file, const std::string& key) {
  const auto number = nlohmann::json::parse(metadata(file, key), nullptr, false);
  if (!number.is_number()) throw std::runtime_error(key + " is not a number");
  return number;
}

void report(const std::string& name, const std::string& where, const std::string& problem) {
  if (!problem.empty()) throw std::runtime_error(name + where + ", " + problem);
}

// `seeded` in tests/oracle/problem.py makes the same values: the standard fixes mt19937's sequence.
safetensors::Tensor seeded_tensor(const std::string& name, const nlohmann::json& recipe) {
  safetensors::Tensor tensor = {"F32", recipe.at("shape"), {}, {}, {}};
  Index count = 1;
  for (const Index size : tensor.shape) {
    if (size < 1 || size > (1 << 28) / count)
      throw std::runtime_error("cannot seed " + name + " with shape " +
                               safetensors::to_string(tensor.shape));
    count *= size;
  }
  const double center = recipe.at("center");
  const double spread = recipe.at("spread");
  std::mt19937 engine(recipe.at("seed").get<std::uint32_t>());
  tensor.floats.resize(static_cast<std::size_t>(count));
  for (float& value : tensor.floats)
    value =
        static_cast<float>(center + spread * (static_cast<double>(engine() >> 8) * 0x1p-23 - 1));
  return tensor;
}

}  // namespace

safetensors::File read_case(const std::filesystem::path& path) {
  safetensors::File file = safetensors::read(path);
  if (!file.metadata.contains("seeded")) return file;
  const auto recipes = nlohmann::json::parse(file.metadata["seeded"]);
  for (const auto& [name, recipe] : recipes.get_ref<const nlohmann::json::object_t&>()) {
    if (!file.tensors.emplace("in." + name, seeded_tensor(name, recipe)).second)
      throw std::runtime_error("the input " + name + " is both stored and seeded");
  }
  return file;
}

Case::Case(std::filesystem::path path, const safetensors::File& file, const Target& target,
           Runs& runs)
    : path_(std::move(path)),
      file_(file),
      target_(target),
      op_(metadata(file, "op")),
      attributes_(nlohmann::json::parse(metadata(file, "attrs"))),
      expects_refusal_(metadata(file, "expect") == "refusal"),
      runs_(runs) {
  if (expects_refusal_) {
    mentions_ = attribute<std::string>("mentions", "");
    return;
  }
  if (metadata(file, "expect") != "values")
    throw std::runtime_error("unknown expect " + metadata(file, "expect"));
  tolerance_ = {bound(file, "atol"), bound(file, "rtol")};
  if (file.metadata.contains("peak_tol")) peak_tolerance_ = bound(file, "peak_tol");
}

void Case::attempt(const std::function<void()>& run) {
  try {
    run();
    if (expects_refusal_) throw std::runtime_error("the plan was made, but a refusal was expected");
  } catch (const Refusal& refusal) {
    const bool is_mentioned = std::string(refusal.what()).find(mentions_) != std::string::npos;
    // A file's unknown feature is unsupported on every backend, and is not the JIT's to decline.
    const bool is_the_cause = !mentions_.empty() && is_mentioned;
    if (refusal.code == tp::ErrorCode::unsupported && target_.is_jit() && !is_the_cause) {
      ++runs_.declined[refusal.what()];
      declined_ = true;
      return;
    }
    if (!expects_refusal_) throw;
    if (!is_mentioned)
      throw std::runtime_error("the refusal does not mention " + mentions_ + ": " + refusal.what());
  }
  ++runs_.served[target_.name()];
}

std::filesystem::path Case::model_path() const {
  const std::string& name = metadata(file_, "file");
  return path_.parent_path() / std::u8string(name.begin(), name.end());
}

bool Case::flag(const std::string& name, bool fallback) {
  const auto value = attribute<nlohmann::json>(name, fallback);
  if (value.is_boolean()) return value;
  if (value != 0 && value != 1)
    throw std::runtime_error("unknown value " + value.dump() + " of attribute " + name);
  return value == 1;
}

const safetensors::Tensor& Case::input(const std::string& name, std::size_t least_rank) {
  const safetensors::Tensor& tensor = optional_input(name);
  if (tensor.dtype.empty()) throw std::runtime_error("the input " + name + " is missing");
  if (tensor.shape.size() < least_rank)
    throw std::runtime_error("the input " + name + " has too few axes");
  return tensor;
}

const safetensors::Tensor& Case::optional_input(const std::string& name) {
  return find_input(name, {float_type_});
}

const safetensors::Tensor& Case::integer_input(const std::string& name) {
  return find_input(name, {"I32", "I64"});
}

const safetensors::Tensor& Case::network_input(const std::string& name) {
  return find_input(name, {"F32", "I64", "BOOL"});
}

bool Case::choose_doubles(const std::string& name) {
  if (find_input(name, {"F32", "F64"}).dtype == "F64") float_type_ = "F64";
  return float_type_ == "F64";
}

const safetensors::Tensor& Case::find_input(const std::string& name,
                                            const std::set<std::string>& types) {
  static const safetensors::Tensor none;
  const auto found = file_.tensors.find("in." + name);
  if (found == file_.tensors.end()) return none;
  const std::string& dtype = found->second.dtype;
  if (!types.contains(dtype)) throw std::runtime_error("unknown type " + dtype + " of " + name);
  used_tensors_.insert(found->first);
  return found->second;
}

template <typename T>
void Case::compare(const std::string& name, std::span<const T> got, const std::vector<T>& want,
                   const std::string& where) {
  used_tensors_.insert("out." + name);
  double peak = 0;
  for (const double value : want) {
    if (std::isfinite(value)) peak = std::max(peak, std::abs(value));
  }
  const Tolerance tolerance = {tolerance_.absolute + peak_tolerance_ * peak, tolerance_.relative};
  report(name, where, worst_element(got, want, tolerance));
  for (std::size_t i = 0; i < want.size(); ++i) {
    const double value = want[i];
    const double allowed = tolerance.absolute + tolerance.relative * std::abs(value);
    if (std::isfinite(value) && allowed > 0)
      runs_.closest_call = std::max(runs_.closest_call, std::abs(got[i] - value) / allowed);
  }
}

void Case::expect(const std::string& name, std::span<const float> got, const std::string& where) {
  if (has_output(name)) compare(name, got, file_.tensors.at("out." + name).floats, where);
}

void Case::expect(const std::string& name, std::span<const double> got) {
  if (has_output(name)) compare(name, got, file_.tensors.at("out." + name).doubles, "");
}

void Case::expect(const std::string& name, std::span<const Index> got, const std::string& where) {
  if (!has_output(name)) return;
  used_tensors_.insert("out." + name);
  report(name, where, worst_element(got, file_.tensors.at("out." + name).integers));
}

void Case::expect_shape(const std::string& name, const safetensors::Shape& got) const {
  if (!has_output(name)) return;
  const safetensors::Shape& want = file_.tensors.at("out." + name).shape;
  if (got != want)
    report(name, "",
           "got shape " + safetensors::to_string(got) + ", want " + safetensors::to_string(want));
}

void Case::check_all_known() const {
  for (const auto& attribute : attributes_.items()) {
    if (!used_attributes_.contains(attribute.key()))
      throw std::runtime_error("unknown attribute " + attribute.key());
  }
  for (const auto& [name, tensor] : file_.tensors) {
    if (!name.starts_with("out.") && !used_tensors_.contains(name))
      throw std::runtime_error("unknown input " + name);
  }
}

void Case::check_all_compared() const {
  if (expects_refusal_ || declined_) return;
  bool any = false;
  for (const auto& [name, tensor] : file_.tensors) {
    if (!used_tensors_.contains(name)) throw std::runtime_error("unknown output " + name);
    any = any || name.starts_with("out.");
  }
  if (!any) throw std::runtime_error("the case has no output to compare");
}

}  // namespace test
