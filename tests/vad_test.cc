// The voice-activity network on real speech, on every instruction set and backend.
// Usage: vad-test FOLDER
#include <cstdio>
#include <fstream>

#include "silero.h"
#include "support/compare.h"
#include "support/targets.h"

namespace {

// The recording is 16-bit mono. Cross builds have no libsndfile, so this reads its data chunk.
std::vector<float> samples_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  char name[4];
  std::uint32_t size = 4;  // "WAVE"
  file.seekg(8);
  while (file.seekg(size, std::ios::cur).read(name, 4).read(reinterpret_cast<char*>(&size), 4) &&
         std::string_view(name, 4) != "data") {
  }
  std::vector<float> samples;
  for (std::int16_t sample = 0;
       samples.size() < size / 2 && file.read(reinterpret_cast<char*>(&sample), 2);)
    samples.push_back(static_cast<float>(sample) / 32768);
  return samples;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::string folder = argv[1];
  std::ifstream expected(folder + "/expected.txt");
  const std::vector<double> want = {std::istream_iterator<double>(expected), {}};
  std::vector<float> samples = samples_of(folder + "/speech.wav");
  samples.resize(want.size() * Silero::kFrame);
  const safetensors::File weights = safetensors::read(folder + "/silero_vad_16k.safetensors");
  bool good = want.size() == 1875;
  for (const test::Target& target : test::targets()) {
    Silero network(weights, turnpike::WeightStorage::f32, target.options());
    for (const turnpike::Plan& plan : network.plans())
      good = good && plan.isa() == target.isa &&
             (target.backend == turnpike::Backend::automatic || plan.backend() == target.backend);
    std::vector<float> got(want.size());
    for (std::size_t i = 0; i < got.size(); ++i)
      got[i] = network.step(std::span(samples).subspan(i * Silero::kFrame).first<Silero::kFrame>());
    const std::string problem = test::worst_element(got, want, {1e-4});
    std::printf("%s: %s\n", target.name().c_str(),
                problem.empty() ? "all frames within 1e-4" : problem.c_str());
    good = good && problem.empty();
  }
  return good ? 0 : 1;
}
