// Runs the test case that its argument names, or all of them.
#include "check.hpp"

int main(int argc, char** argv) {
  int passed = 0;
  int failed = 0;
  for (const auto& [name, body] : check::cases()) {
    if (argc > 1 && name != argv[1]) continue;
    try {
      body();
      ++passed;
    } catch (const std::exception& error) {
      std::cout << name << ": " << error.what() << '\n';
      ++failed;
    }
  }
  std::cout << "cases: " << passed << " good, " << failed << " bad\n";
  return passed > 0 && failed == 0 ? 0 : 1;
}
