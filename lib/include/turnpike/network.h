// Small neural networks, straight from their ONNX files:
//
//   const auto vad = tp::Network::load("silero_vad.onnx",
//                                      {.shapes = {{"input", {1, 576}}, {"state", {2, 1, 128}}},
//                                       .constants = {{"sr", 16000}},
//                                       .carry = {{"stateN", "state"}}});
//   auto stream = vad ? vad->make_state() : vad.error();
//   if (stream) status = vad->run({samples}, {{&probability, 1}}, *stream);
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "turnpike/plan.h"
#include "turnpike/types.h"

namespace turnpike {

// Of a buffer. A boolean is one byte, and any but 0 is true.
enum class ElementType { float32, int64, boolean };

struct NetworkDesc {
  // The whole shape of an input, as in {"x", {1, 576}}, or the size of all axes of one name, as in
  // {"batch", {1}}.
  struct Shape {
    std::string name;
    std::vector<std::int64_t> sizes;
  };
  // An input that never changes: one value for all of its elements, or one for each.
  struct Constant {
    template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
    Constant(std::string input, Number value)
        : name(std::move(input)), values(1, static_cast<double>(value)) {}
    Constant(std::string input, std::vector<double> all)
        : name(std::move(input)), values(std::move(all)) {}

    std::string name;
    std::vector<double> values;
  };
  // An output that is an input of the next run. It lives in the state, and starts at zero.
  struct Carry {
    std::string output;
    std::string input;
  };

  std::vector<Shape> shapes = {};
  std::vector<Constant> constants = {};
  std::vector<Carry> carry = {};
  WeightStorage storage = WeightStorage::f32;
};

struct TensorInfo {
  std::string name;
  ElementType type = ElementType::float32;
  std::vector<std::int64_t> shape = {};  // row-major; only `inspect` gives -1, for an open axis
  // What the file calls each axis, which may be nothing.
  std::vector<std::string> axis_names = {};
  bool has_shape = true;  // only `inspect` gives false, if the file does not even state the rank
  std::size_t size = 0;   // the number of values, or 0 while that is not known
};

struct NetworkInfo {
  struct Operator {
    std::string name;
    std::int64_t count;  // of the file's nodes
    bool is_supported;
  };

  // What `run` takes and gives, in that order. `inspect` lists all that the file has.
  std::vector<TensorInfo> inputs = {};
  std::vector<TensorInfo> outputs = {};
  std::vector<TensorInfo> carried = {};  // under the names of their inputs
  std::vector<std::string> steps = {};   // the kernel calls of a run, for people

  std::string producer = {};  // the program that wrote the file, and its version
  std::int64_t opset = 0;
  std::int64_t weights = 0;              // how many floating-point constants the file has
  std::vector<Operator> operators = {};  // by name
  std::vector<std::pair<std::string, std::string>> metadata = {};
};

namespace detail {

struct NetworkStateData;

// Memory is `void` or `const void`.
template <typename Memory>
class TypedBuffer {
  template <typename T, typename Plain = std::remove_const_t<T>>
  static constexpr bool kFits = std::is_convertible_v<T*, Memory*> &&
                                (std::is_same_v<Plain, float> ||
                                 std::is_same_v<Plain, std::int64_t> ||
                                 std::is_same_v<Plain, bool> ||
                                 std::is_same_v<Plain, std::uint8_t>);
  // What is written to a temporary vector would be lost. A view, unlike a container, can be
  // written to even if it is const.
  template <typename Values>
  static constexpr bool kLasts =
      std::is_convertible_v<decltype(std::data(std::declval<const Values&>())), Memory*>;

 public:
  TypedBuffer() noexcept = default;
  TypedBuffer(ElementType element, Memory* values, std::size_t count) noexcept
      : type(element), data(values), size(count) {}
  template <typename T, typename = std::enable_if_t<kFits<T>>>
  TypedBuffer(T* values, std::size_t count) noexcept
      : TypedBuffer(sizeof(T) == 1   ? ElementType::boolean
                    : sizeof(T) == 4 ? ElementType::float32
                                     : ElementType::int64,
                    values, count) {}
  template <typename Values,
            typename T = std::remove_pointer_t<decltype(std::data(std::declval<Values&>()))>,
            typename = std::enable_if_t<kFits<T> && kLasts<Values>>>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): std::data takes no TypedBuffer.
  TypedBuffer(Values&& values) noexcept : TypedBuffer(std::data(values), std::size(values)) {}

  ElementType type = ElementType::float32;
  Memory* data = nullptr;
  std::size_t size = 0;  // in values
};

}  // namespace detail

// Both come from a span, a vector or an array, or from a pointer and a count, of float,
// std::int64_t, or bool or std::uint8_t. They own nothing.
using InputBuffer = detail::TypedBuffer<const void>;
using OutputBuffer = detail::TypedBuffer<void>;

// The carried values of one stream, and scratch. One thread uses it at a time. Like `run`, its
// functions allocate nothing and take no lock.
class TURNPIKE_API NetworkState {
 public:
  NetworkState(NetworkState&& other) noexcept;
  NetworkState& operator=(NetworkState&& other) noexcept;
  ~NetworkState();

  // A carried value goes by the name of its input, or of its output.
  Status get(std::string_view name, OutputBuffer values) const noexcept;
  Status set(std::string_view name, InputBuffer values) noexcept;
  // Sets all carried values to zero.
  void reset() noexcept;
  // Goes on from where a state of the same network is.
  Status copy_from(const NetworkState& other) noexcept;

 private:
  friend class Network;
  explicit NetworkState(std::unique_ptr<detail::NetworkStateData> data) noexcept;
  std::unique_ptr<detail::NetworkStateData> data_;
};

// A model whose shapes are all fixed when it is loaded.
class TURNPIKE_API Network : public Plan {
 public:
  using Plan::Plan;
  // Weights in files of their own must lie inside the model's folder, and so need its path.
  static Result<Network> load(const std::filesystem::path& path, const NetworkDesc& desc = {},
                              const Options& options = {}) noexcept;
  static Result<Network> load(std::span<const std::byte> bytes, const NetworkDesc& desc = {},
                              const Options& options = {}) noexcept;

  // What a file declares, even if it has open axes or operators that `load` would refuse.
  static Result<NetworkInfo> inspect(const std::filesystem::path& path) noexcept;
  static Result<NetworkInfo> inspect(std::span<const std::byte> bytes) noexcept;

  // It lives as long as the network.
  [[nodiscard]] const NetworkInfo& info() const noexcept;

  // The state serves this network and its copies.
  Result<NetworkState> make_state() const noexcept;

  // Takes a buffer for each of info().inputs and info().outputs. An output may overlap an input,
  // but no other output. If an index in the data is out of range, the code is `out_of_range`, and
  // the outputs and the carried values stay as they were.
  Status run(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
             NetworkState& state) const noexcept;
  Status run(std::initializer_list<InputBuffer> inputs, std::initializer_list<OutputBuffer> outputs,
             NetworkState& state) const noexcept {
    return run(std::span(inputs), std::span(outputs), state);
  }
  // The same, and adds the time of each of info().steps to `seconds`. It reads the clock, so it is
  // slower than `run`, and not for real-time threads.
  Status profile(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                 NetworkState& state, std::span<double> seconds) const noexcept;
};

}  // namespace turnpike
