// Convolution and the product of two run-time matrices in oneDNN.
#include <algorithm>
#include <numeric>

#include "bench/peers/onednn.h"

namespace bench::onednn {
namespace {

// How to put a convolution to oneDNN.
struct Form {
  // Unset lets it choose.
  std::optional<tp::Layout> layout;
  // Its kernels tile the last axis, so a narrow image may be faster on its side.
  bool sideways = false;
  // It lists those that can serve, in its own order of preference.
  int implementation = 0;
};

memory::desc image(const Problem& p, bool output, std::optional<tp::Layout> layout,
                   bool sideways = false) {
  constexpr Tag kTags[4][2] = {{Tag::ncw, Tag::nchw},
                               {Tag::nwc, Tag::nhwc},
                               {Tag::nCw8c, Tag::nChw8c},
                               {Tag::nCw16c, Tag::nChw16c}};
  memory::dims dims = {p.rows, output ? p.conv.output_channels : p.conv.input_channels};
  for (std::size_t i = 0; i < p.conv_shape.rank; ++i)
    dims.push_back(output ? p.conv_shape.output[i] : p.conv.axes[i].size);
  if (sideways) std::swap(dims[2], dims[3]);
  return floats(dims, layout ? kTags[static_cast<int>(*layout)][p.conv_shape.rank - 1] : Tag::any);
}

// The same memory, with two neighbouring axes exchanged. `first` counts from the end.
memory::desc swapped(const memory::desc& desc, int first) {
  std::vector<int> order(desc.get_ndims());
  std::iota(order.begin(), order.end(), 0);
  std::iter_swap(order.end() - first, order.end() - first + 1);
  return desc.permute_axes(order);
}

memory::desc turned(const memory::desc& desc, const Form& form) {
  return form.sideways ? swapped(desc, 2) : desc;
}

// PyTorch's weights, with oneDNN's axes: [groups, out / groups, in / groups, kernel...].
memory::desc given_weights(const Problem& p) {
  constexpr Tag kPlain[] = {Tag::abc, Tag::abcd, Tag::abcde};
  const tp::ConvDesc& c = p.conv;
  memory::dims dims = {c.output_channels / c.groups, c.input_channels / c.groups};
  if (c.transposed) std::swap(dims[0], dims[1]);
  if (c.groups > 1) dims.insert(dims.begin(), c.groups);
  for (std::size_t i = 0; i < p.conv_shape.rank; ++i) dims.push_back(c.axes[i].kernel);
  const memory::desc plain = floats(dims, kPlain[dims.size() - 3]);
  return c.transposed ? swapped(plain, static_cast<int>(p.conv_shape.rank) + 2) : plain;
}

// Nothing if there is no such implementation.
std::optional<dnnl::primitive_desc> describe(const Problem& p, const Form& form) {
  memory::dims stride, dilation, pad;
  for (std::size_t i = 0; i < p.conv_shape.rank; ++i) {
    const tp::ConvAxis& a = p.conv.axes[form.sideways ? 1 - i : i];
    stride.push_back(a.stride);
    dilation.push_back(a.dilation - 1);
    pad.push_back(a.pad_before);
  }
  dnnl::post_ops after;
  for (const Unary& u : steps_of(p.conv.activation.kind))
    after.append_eltwise(u.kind, u.alpha, u.beta);
  dnnl::primitive_attr attr = attributes();
  attr.set_post_ops(after);
  const auto x = image(p, false, form.layout, form.sideways);
  const auto y = image(p, true, form.layout, form.sideways);
  const auto w = floats(turned(given_weights(p), form).get_dims(), Tag::any);
  const auto b = floats({p.conv.output_channels}, Tag::a);
  dnnl::primitive_desc desc;
  if (p.conv.transposed) {
    desc = dnnl::deconvolution_forward::primitive_desc(engine(), kInference,
                                                       algorithm::deconvolution_direct, x, w, b, y,
                                                       stride, dilation, pad, pad, attr, true);
  } else {
    desc = dnnl::convolution_forward::primitive_desc(engine(), kInference,
                                                     algorithm::convolution_auto, x, w, b, y,
                                                     stride, dilation, pad, pad, attr, true);
  }
  if (!desc) return {};
  for (int i = 0; i < form.implementation; ++i) {
    if (!desc.next_impl()) return {};
  }
  return desc;
}

// Reorders x and y only if the primitive wants another layout than the case's.
Call conv(Problem& p, const Form& form, const dnnl::primitive_desc& desc) {
  const memory given = over(turned(image(p, false, p.conv.layout), form), p.in[0]);
  const memory wanted = over(turned(image(p, true, p.conv.layout), form), p.out);
  const bool reads_given = desc.src_desc(0) == given.get_desc();
  const bool writes_wanted = desc.dst_desc(0) == wanted.get_desc();
  const memory x = reads_given ? given : memory(desc.src_desc(0), engine());
  const memory y = writes_wanted ? wanted : memory(desc.dst_desc(0), engine());
  Call call = bound_call(
      desc,
      {{DNNL_ARG_SRC, x},
       {DNNL_ARG_WEIGHTS, packed(turned(given_weights(p), form), p.in[1], desc.weights_desc(0))},
       {DNNL_ARG_BIAS, over(desc.weights_desc(1), p.in[2])},
       {DNNL_ARG_DST, y}});
  if (reads_given && writes_wanted) return call;
  return [before = reads_given ? Call() : reorder(given, x), call,
          after = writes_wanted ? Call() : reorder(y, wanted)] {
    if (before) before();
    call();
    if (after) after();
  };
}

std::string name_of(const Problem& p, const Form& form, const dnnl::primitive_desc& desc) {
  constexpr const char* kLayouts[] = {"nchw", "nhwc", "nchw8c", "nchw16c"};
  std::string name = desc.impl_info_str();
  if (form.layout != p.conv.layout) {
    name += " in ";
    name += form.layout ? kLayouts[static_cast<int>(*form.layout)] : "its own layout";
  }
  return form.sideways ? name + ", sideways" : name;
}

}  // namespace

// Every implementation in every layout, but its reference loop only where it has nothing else.
Ways conv_ways(Problem& p) {
  using enum tp::Layout;
  const std::optional<tp::Layout> layouts[] = {
      p.conv.layout, p.conv.layout == channels_first ? channels_last : channels_first, blocked8,
      blocked16, std::nullopt};
  const bool narrow = p.conv_shape.rank == 2 && p.conv.axes[1].size < p.conv.axes[0].size;
  Ways ways;
  for (const bool sideways : std::set{false, narrow}) {
    for (const std::optional<tp::Layout>& layout : layouts) {
      for (Form form = {layout, sideways}; const auto desc = describe(p, form);
           ++form.implementation) {
        const std::string name = name_of(p, form, *desc);
        if (!ways.empty() && name.find("ref") != std::string::npos) break;
        ways.push_back({name, [&p, form, made = *desc] { return conv(p, form, made); }});
      }
    }
  }
  return ways;
}

Ways matmul_ways(Problem& p) {
  const auto primitive = [&p] {
    const tp::MatMulDesc& d = p.matmul;
    const auto matrices = [&](Index height, Index width, bool transposed) {
      return p.rows == 1 ? floats({height, width}, transposed ? Tag::ba : Tag::ab)
                         : floats({p.rows, height, width}, transposed ? Tag::acb : Tag::abc);
    };
    const auto a = matrices(d.m, d.k, d.transpose_a);
    const auto b = matrices(d.k, d.n, d.transpose_b);
    const auto y = matrices(d.m, d.n, false);
    return bound_call(dnnl::matmul::primitive_desc(engine(), a, b, y, attributes()),
                      {{DNNL_ARG_SRC, over(a, p.in[0])},
                       {DNNL_ARG_WEIGHTS, over(b, p.in[1])},
                       {DNNL_ARG_DST, over(y, p.out)}});
  };
  const Call sgemm = [d = p.matmul, items = p.rows, a = p.in[0], b = p.in[1], y = p.out] {
    for (Index i = 0; i < items; ++i) {
      dnnl_sgemm(d.transpose_a ? 'T' : 'N', d.transpose_b ? 'T' : 'N', d.m, d.n, d.k, 1,
                 &a[i * d.m * d.k], d.transpose_a ? d.m : d.k, &b[i * d.k * d.n],
                 d.transpose_b ? d.k : d.n, 0, &y[i * d.m * d.n], d.n);
    }
  };
  return {{"matmul", primitive}, {"sgemm", [sgemm] { return sgemm; }}};
}

}  // namespace bench::onednn
