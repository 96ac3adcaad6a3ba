// A host that generates code with its own xbyak, whose classes differ from the library's. It is
// compiled without optimisation, so that it defines every inline function that it uses.
#include <turnpike/turnpike.h>

#include <cstdio>

#define XBYAK_NO_EXCEPTION
#define XBYAK_DISABLE_SEGMENT
#include <xbyak/xbyak.h>

namespace {

struct Answer : Xbyak::CodeGenerator {
  Answer() {
    Xbyak::Label done;
    mov(eax, 42);
    jmp(done);
    addps(xmm0, ptr[rsp]);
    vaddps(ymm0, ymm1, ptr[rsp]);
    L(done);
    ret();
  }
};

}  // namespace

int main() {
  const Answer answer;
  if (answer.getCode<int (*)()>()() != 42) return 1;

  const auto add = turnpike::Elementwise::create({.size = 3}, {.backend = turnpike::Backend::jit});
  if (!add) {
    std::puts(add.error().message());
    return 2;
  }
  const float x[] = {1, 2, 3};
  float sum[3] = {};
  return add->run(x, x, sum) && sum[0] == 2 && sum[2] == 6 && Xbyak::GetError() == 0 ? 0 : 3;
}
