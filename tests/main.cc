#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdio>

#include "support/targets.h"

int main(int argc, char** argv) {
  std::printf("targets: %s\nnot available, so skipped: %s\n", test::names(test::targets()).c_str(),
              test::names(test::targets(false)).c_str());
  return doctest::Context(argc, argv).run();
}
