// What a later release sees in a field that it appended. This is compiled with the grown header.
#include "c_api/binding.h"

int main() {
  using turnpike::detail::read;
  turnpike_sgd_desc desc = {.struct_size = sizeof desc, .width = 3, .appended = 5};
  if (read("desc", &desc).appended != 5) return 1;
  desc.struct_size = offsetof(turnpike_sgd_desc, appended);
  const turnpike_sgd_desc seen = read("desc", &desc);
  return seen.width == 3 && seen.appended == 0 ? 0 : 2;
}
