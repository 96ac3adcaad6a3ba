// Lowers products of matrices, and convolutions.
#include <algorithm>

#include "graph/tensors/lowering.h"
#include "ops/conv_layer.h"

namespace turnpike::detail::tensors {
namespace {

// What the convolution op spends on a call before its first product.
constexpr double kConvolutionCall = 4 * Tuning::Convolution::kCall;
// Times the multiply-adds: about what the estimate gives for full tiles.
constexpr double kGoodEnough = 1.15;

// The access with one more axis, along which it stands still.
Access with_axis(Access access, Index at, Index size) {
  access.axes.insert(access.axes.begin() + at, {size});
  return access;
}

Indices order_for(Layout layout, Index rank) {
  Indices order = range(0, rank);
  if (layout == Layout::channels_last)
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

// The node's constant, in which output_of(i) is the output that value i belongs to.
template <typename OutputOf>
std::shared_ptr<const Values> scaled(const Node& node, const Affine& affine,
                                     const OutputOf& output_of) {
  const std::shared_ptr<const Values>& given = std::get<Constant>(node.kind).values;
  if (affine.scale.empty()) return given;
  auto values = std::make_shared<Values>(*given);
  for (Index i = 0; float& value : values->floats) value *= affine.scale[output_of(i++)];
  return values;
}

std::vector<float> bias_of(const Affine& affine, Index outputs) {
  return affine.shift.empty() ? std::vector<float>(outputs) : affine.shift;
}

}  // namespace

Access Lowerer::cheapest(const Node& node, std::span<const std::function<Access()>> ways,
                         double good_enough) {
  // What a way adds to the schedule, and what it leaves of the node's operands.
  struct Attempt {
    Access result;
    std::vector<Store> stores;
    std::vector<Job> jobs;
    std::array<Pieces, 2> operands;
    double cost;
  };
  const auto take_from = []<typename T>(std::vector<T>& list, Index first) {
    std::vector<T> taken(std::move_iterator(list.begin() + first), std::move_iterator(list.end()));
    list.resize(first);
    return taken;
  };
  const Index stores = std::ssize(schedule_.stores);
  const Index jobs = std::ssize(schedule_.jobs);
  Pieces& first = tensors_[node.from[0]];
  Pieces& second = tensors_[node.from[1]];
  const std::array before = {first, second};
  std::optional<Attempt> best;
  for (const auto& way : ways) {
    std::tie(first, second) = std::tie(before[0], before[1]);
    Attempt attempt = {way(), {}, take_from(schedule_.jobs, jobs), {first, second}, 0};
    for (const Job& job : attempt.jobs) attempt.cost += cost_of(schedule_, job, tuning_);
    attempt.stores = take_from(schedule_.stores, stores);
    if (!best || attempt.cost < best->cost) best = std::move(attempt);
    if (best->cost <= good_enough) break;
  }
  Attempt& chosen = best.value();
  std::ranges::move(chosen.stores, std::back_inserter(schedule_.stores));
  std::ranges::move(chosen.jobs, std::back_inserter(schedule_.jobs));
  std::tie(first, second) = std::tie(chosen.operands[0], chosen.operands[1]);
  return chosen.result;
}

// Weights that come at run time can be written as a panel by a job of its own, which takes all
// matrices at once, and which the job before may make needless.
void Lowerer::pack_ahead(Job& product) {
  Access given = product.accesses[Job::kWeights];
  for (Axis& axis : std::span(given.axes).first(given.axes.size() - 2))
    axis.size = axis.is_still() ? 1 : axis.size;
  Shape shape = given.shape();
  const Index outputs = std::exchange(shape.back(), round_up(shape.back(), tuning_.unit.lanes));
  const Index rank = std::ssize(shape);
  const Access panels =
      sliced(schedule_.add_store(Type::float32, shape, range(0, rank)), rank - 1, 0, outputs);
  Job copy = Job::formula(panels, Expression::of(given));
  Job after = product;
  after.accesses[Job::kWeights] = expanded(panels, product.accesses[0].shape());
  const auto cost = [&](const Job& job) { return cost_of(schedule_, job, tuning_); };
  if (count_of(shape) > kMostValues || cost(copy) + cost(after) >= cost(product)) return;
  schedule_.jobs.push_back(std::move(copy));
  product = std::move(after);
}

Access Lowerer::multiply(Access x, Access weights, const Access& bias) {
  const Shape shape = x.shape();
  const Index depth = std::ssize(shape) - 2;
  // The sums lie as x does, so that their rows merge.
  Indices order = range(0, depth);
  if (does(Pass::choose_layouts)) order = order_of({-1, 0, {x.axes.begin(), x.axes.end() - 2}});
  order.insert(order.end(), {depth, depth + 1});
  Shape sizes = shape;
  sizes[depth] = 1;
  Access sums = schedule_.add_store(Type::float32, sizes, order);
  Job job = {Job::Kind::product,
             {expanded(sums, shape), std::move(x), std::move(weights), expanded(bias, shape)},
             Expression::of(sums).operations};
  // Any product can follow operands that have no gaps.
  for (const std::size_t side : {Job::kX, Job::kWeights}) {
    Access part = job.accesses[side];
    if (cost_of(schedule_, job, tuning_) != kNever) break;
    if (side == Job::kWeights && schedule_.is_constant(part)) continue;
    for (Axis& axis : part.axes) axis.size = axis.is_still() ? 1 : axis.size;
    job.accesses[side] = expanded(store(Type::float32, part.shape(), whole(part), order), shape);
  }
  if (!schedule_.is_constant(job.accesses[Job::kWeights])) pack_ahead(job);
  schedule_.jobs.push_back(std::move(job));
  sums.axes.erase(sums.axes.begin() + depth);
  return sums;
}

Pieces Lowerer::lower(const Node& node, const Multiply& kind) {
  const Index rank = std::ssize(node.shape);
  const Index columns = node.shape.back();
  Shape shape = node.shape;
  shape.insert(shape.end() - 1, source(node, 0).shape.back());
  const auto is_constant = [&](int side) { return source(node, side).as<Constant>() != nullptr; };
  // As [..., rows, depth, columns].
  const auto operand = [&](int side) {
    const Node& own = source(node, side);
    if (!is_constant(side))
      return expanded(with_axis(stored(node.from[side]), side == 0 ? rank : rank - 2, 1), shape);
    const Access access = schedule_.add_store(own.type, own.shape, range(0, rank));
    schedule_.stores.back().constant =
        scaled(own, side == 0 ? Affine{} : kind.affine, [&](Index i) { return i % columns; });
    return expanded(with_axis(access, side == 0 ? rank : rank - 2, 1), shape);
  };
  const std::function<Access()> ways[] = {
      [&] {
        const Access x = operand(0);
        const Access weights = operand(1);
        return multiply(x, weights, constant({columns}, bias_of(kind.affine, columns)));
      },
      // The transposed product has the rows in its lanes.
      [&] {
        Indices order = range(0, rank + 1);
        std::swap(order[rank - 2], order[rank]);
        const Access x = transposed(operand(1), order);
        const Access weights = transposed(operand(0), order);
        Access sums = multiply(x, weights, constant({}, {0}));
        std::swap(sums.axes[rank - 2], sums.axes[rank - 1]);
        return sums;
      }};
  const std::span all = ways;
  return whole(cheapest(node, is_constant(1) ? all.first(1) : is_constant(0) ? all.last(1) : all));
}

// x times the weights, where the depth is a table of the offsets in a window. So nothing is copied
// unless there is padding, and then a job before can often write between it.
Access Lowerer::convolve_windows(const Node& node, const Access& weights, const Access& bias) {
  const ConvDesc& desc = std::get<Convolve>(node.kind).desc;
  const Index rank = std::ssize(node.shape);
  const Index inputs = desc.input_channels / desc.groups;
  const Index outputs = desc.output_channels / desc.groups;
  const bool is_depthwise = desc.groups > 1 && inputs == 1 && outputs == 1;
  const Indices channels_last = order_for(Layout::channels_last, rank);

  Shape shape = source(node, 0).shape;
  Pieces padded = tensors_[node.from[0]];
  for (Index a = 2; a < rank; ++a) {
    const ConvAxis& axis = desc.axes[a - 2];
    const auto zeros = [&](Index count) {
      shape[a] = count;
      return count == 0 ? Pieces() : whole(shape, Expression::of(0.0f));
    };
    const Pieces inner = std::exchange(padded, zeros(axis.pad_before));
    append(padded, inner, a, axis.pad_before);
    append(padded, zeros(axis.pad_after), a, axis.pad_before + axis.size);
    shape[a] = axis.pad_before + axis.size + axis.pad_after;
  }
  Access x;
  if (shape != source(node, 0).shape) {
    x = store(node.type, shape, padded, channels_last);
  } else {
    x = padded.size() > 1 ? stored(node.from[0], channels_last) : stored(node.from[0]);
    const auto has_table = [](const Axis& axis) { return axis.table != nullptr; };
    if (std::any_of(x.axes.begin() + (desc.groups > 1 ? 1 : 2), x.axes.end(), has_table) ||
        (is_depthwise && !x.axes[1].is_adjacent()))
      x = stored(node.from[0], channels_last);
  }

  // As [batch, positions..., groups, depth, outputs].
  Access windows = {x.store, x.offset, {x.axes[0]}};
  Access matrix = {weights.store, 0, {{shape[0]}}};
  std::vector<Axis> taps[2];
  for (Index a = 2; a < rank; ++a) {
    const ConvAxis& axis = desc.axes[a - 2];
    windows.axes.push_back(Axis::even(node.shape[a], x.axes[a].stride * axis.stride));
    matrix.axes.push_back({node.shape[a]});
    taps[0].push_back(Axis::even(axis.kernel, x.axes[a].stride * axis.dilation));
    taps[1].push_back(weights.axes[a]);
  }
  taps[0].push_back(sliced(x, 1, 0, inputs).axes[1]);
  taps[1].push_back(weights.axes[1]);
  const auto complete = [&](Access& access, Index group_stride, Axis depth, Index output_stride) {
    access.axes.insert(access.axes.end(), {Axis::even(desc.groups, group_stride), std::move(depth),
                                           Axis::even(outputs, output_stride)});
    // The groups of a depthwise convolution are in the lanes.
    if (is_depthwise) std::swap(access.axes.end()[-3], access.axes.back());
  };
  Access shift = {bias.store, 0, matrix.axes};
  complete(windows, inputs * x.axes[1].stride, merged(taps[0]), 0);
  complete(matrix, outputs * weights.axes[0].stride, merged(taps[1]), weights.axes[0].stride);
  complete(shift, outputs, {matrix.axes.end()[-2].size}, 1);

  const Access sums = multiply(windows, matrix, shift);
  Access y = {sums.store, 0, {sums.axes[0], merged({sums.axes.end() - 2, sums.axes.end()})}};
  y.axes.insert(y.axes.end(), sums.axes.begin() + 1, sums.axes.end() - 2);
  return y;
}

// The convolution op, which also has positions in the lanes, leaves out the taps in the padding,
// and transposes.
Access Lowerer::convolve_images(const Node& node, Layout layout, const Access& weights,
                                const Access& bias) {
  ConvDesc desc = std::get<Convolve>(node.kind).desc;
  desc.layout = layout;
  desc.storage = schedule_.storage;
  const Indices order = order_for(layout, std::ssize(node.shape));
  const Access x = stored(node.from[0], order);
  Access y = schedule_.add_store(node.type, node.shape, order);
  // The stores keep the values until the layers are made.
  const ConvWeights given = {WeightFormat::onnx, schedule_.stores[weights.store].constant->floats,
                             schedule_.stores[bias.store].constant->floats};
  const ConvSchedule plan = schedule_conv(tuning_, conv_geometry(desc, given));
  const Index in_lanes = plan.by_positions() ? plan.g.axes[1].out
                         : plan.is_depthwise ? plan.g.groups
                                             : plan.g.outputs;
  schedule_.jobs.push_back(
      {.kind = Job::Kind::convolution,
       .accesses = {y, x},
       .operations = Expression::of(y).operations,
       .make =
           [=](Planner& planner, const Job& job) {
             const Program epilogue = program_of(job.operations);
             return std::make_unique<ConvLayer>(planner, desc, given, plan, epilogue);
           },
       .count = node.shape[0],
       .depth = plan.g.inputs * desc.axes[0].kernel * desc.axes[1].kernel,
       .cost = real(node.shape[0]) * (plan.cost + kConvolutionCall),
       .vectors = real(count_of(node.shape) / in_lanes * ceil_div(in_lanes, tuning_.unit.lanes))});
  return y;
}

Pieces Lowerer::lower(const Node& node, const Convolve& kind) {
  const ConvDesc& desc = kind.desc;
  const Node& kernel = source(node, 1);
  const Index outputs = desc.output_channels / desc.groups;
  const Index taps = desc.axes[0].kernel * desc.axes[1].kernel;
  const Index per_group = count_of(kernel.shape) / desc.groups;
  const Access weights =
      schedule_.add_store(node.type, kernel.shape, range(0, std::ssize(node.shape)));
  schedule_.stores.back().constant = scaled(kernel, kind.affine, [&](Index i) {
    return desc.transposed ? i / per_group * outputs + i / taps % outputs
                           : i / (per_group / outputs);
  });
  const Access bias = constant({desc.output_channels}, bias_of(kind.affine, desc.output_channels));
  const std::function<Access()> ways[] = {
      [&] { return convolve_windows(node, weights, bias); },
      [&] { return convolve_images(node, Layout::channels_last, weights, bias); },
      [&] { return convolve_images(node, Layout::channels_first, weights, bias); }};
  // Scheduling takes time. No way gets below the multiply-adds that meet an input, and a call.
  double least = real(count_of(desc.transposed ? source(node, 0).shape : node.shape)) *
                 real(count_of(kernel.shape) / kernel.shape[0]) / tuning_.unit.lanes;
  for (Index a = 2; a < std::ssize(node.shape) && !desc.transposed; ++a) {
    const ConvAxis& axis = desc.axes[a - 2];
    const Index lost =
        axis.pad_before * (axis.pad_before + 1) + axis.pad_after * (axis.pad_after + 1);
    least *= std::max(0.0, 1 - real(lost) / real(2 * axis.kernel * axis.size));
  }
  // Positions in the lanes gain nothing if the channels fill them.
  const Index in_lanes = outputs == 1 ? desc.groups : outputs;
  const std::span tried(ways, in_lanes % tuning_.unit.lanes == 0 ? 2 : 3);
  return whole(cheapest(node, tried.subspan(desc.transposed ? 1 : 0),
                        kGoodEnough * least + 2 * kConvolutionCall));
}

}  // namespace turnpike::detail::tensors
