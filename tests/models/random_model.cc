#include "models/random_model.h"

#include "models/random_chains.h"
#include "models/random_nam.h"

namespace test {

reference::Json random_model_json(Family family, std::int64_t seed) {
  const std::int64_t own_seed = seed * std::ssize(kFamilies) + static_cast<int>(family);
  if (family == Family::rtneural) return ChainDrawing(own_seed).rtneural();
  if (family == Family::aidax) return ChainDrawing(own_seed).aidax();
  if (family == Family::guitarml) return ChainDrawing(own_seed).guitarml();
  NamDrawing draw(own_seed);
  const std::int64_t inputs = draw.pick({1, 1, 1, 2, 3, 4});
  const std::int64_t outputs = draw.pick({1, 1, 1, 2, 3});
  switch (family) {
    case Family::container: return draw.container();
    case Family::lstm: return draw.lstm(inputs, outputs, draw.between(1, draw.pick({8, 24, 40})));
    case Family::convnet: return draw.convnet(inputs, outputs, draw.width());
    case Family::linear:
      return draw.linear(inputs, outputs,
                         seed % 4 == 3 ? draw.between(1000, 4000) / outputs
                                       : draw.between(1, draw.pick({4, 40, 300})));
    default: return draw.wavenet(inputs, outputs, false, family == Family::slimmable_wavenet);
  }
}

}  // namespace test
