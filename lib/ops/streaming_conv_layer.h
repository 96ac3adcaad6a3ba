// A convolution along a stream. Frames go into a ring, each of them twice, a ring's length apart.
// So every window lies in one piece, and no frame is ever moved, however long the history.
#pragma once

#include "ops/convolver.h"
#include "runtime/layer.h"

namespace turnpike::detail {

// Operands: y, x. The count is that of x's frames.
class StreamingConvLayer final : public Layer {
 public:
  StreamingConvLayer(Planner& planner, const StreamingConvDesc& desc, const ConvWeights& weights);

  [[nodiscard]] const StreamingConvDesc& desc() const { return desc_; }
  [[nodiscard]] Index look_back() const { return extent_ - 1; }
  [[nodiscard]] std::string name() const override;
  [[nodiscard]] Needs needs() const override;
  void run(const Call& call) const noexcept override;

  // The frames that the next output's window has, or minus those to skip before it.
  [[nodiscard]] Index held(const float* state) const { return cursor_in(state).held; }
  [[nodiscard]] Index outputs_from(Index frames) const {
    if (frames < extent_) return 0;
    return desc_.stride == 1 ? frames - look_back() : (frames - extent_) / desc_.stride + 1;
  }
  void get_history(const float* state, float* frames) const;
  void set_history(float* state, const float* frames, Index count) const;

 private:
  struct Cursor {
    Index end;  // where in the ring the next frame goes
    Index held;
  };
  // A state is a cache line for the cursor, and then the ring.
  static constexpr Index kRingStart = kMaxLanes;

  [[nodiscard]] Cursor cursor_in(const float* state) const;
  void save(const Cursor& cursor, float* state) const;
  [[nodiscard]] Index start_of(const Cursor& cursor) const;
  // Takes `count` frames from `first` on, out of `total`.
  void append(float* state, Cursor& cursor, const float* frames, Index first, Index count,
              Index total) const;
  [[nodiscard]] bool is_planar() const { return desc_.layout == Layout::channels_first; }

  StreamingConvDesc desc_;
  Index extent_ = 1;
  Index padding_ = 0;
  Index window_ = 0;        // the most frames that one run of the convolver reads
  Index length_ = 0;        // of the ring, in frames
  Index frame_stride_ = 0;  // in the ring
  Index channel_stride_ = 0;
  Index ring_floats_ = 0;
  Copier copy_;
  std::optional<Convolver> convolver_;
};

}  // namespace turnpike::detail
