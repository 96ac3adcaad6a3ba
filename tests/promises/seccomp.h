// System-call filters for a child process.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstddef>
#include <span>

namespace test {

inline bool install_filter(std::span<sock_filter> program) {
  const sock_fprog filter = {static_cast<unsigned short>(program.size()), program.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

// One system call gets `verdict`, and all the others get `otherwise`.
inline bool filter_call(unsigned number, unsigned verdict, unsigned otherwise) {
  sock_filter program[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
                           BPF_STMT(BPF_RET | BPF_K, verdict),
                           BPF_STMT(BPF_RET | BPF_K, otherwise)};
  return install_filter(program);
}

inline bool kill_on_any_call_but_exit() {
  return filter_call(SYS_exit_group, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
}

inline bool fail_call(unsigned number) {
  return filter_call(number, SECCOMP_RET_ERRNO | ENOMEM, SECCOMP_RET_ALLOW);
}

inline bool kill_on_writable_code() {
  constexpr unsigned kBoth = PROT_WRITE | PROT_EXEC;
  sock_filter program[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 1, 0),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 4),
                           BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
                           BPF_STMT(BPF_ALU | BPF_AND | BPF_K, kBoth),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, kBoth, 0, 1),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  return install_filter(program);
}

}  // namespace test
