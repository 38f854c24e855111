// Test macros spelt like doctest's. The test command needs only Python and a compiler, and no C++
// test framework is published for pip on every supported Python.
#pragma once

#include <functional>
#include <iostream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace check {

inline std::vector<std::pair<std::string, void (*)()>>& cases() {
  static std::vector<std::pair<std::string, void (*)()>> all;
  return all;
}

inline bool add(const char* name, void (*body)()) {
  cases().emplace_back(name, body);
  return true;
}

inline void expect(bool holds, const char* text, const char* file, int line) {
  if (!holds) throw std::logic_error(std::string(file) + ":" + std::to_string(line) + ": " + text);
}

inline bool rejects(const std::function<void()>& call, const std::string& words) {
  try {
    call();
  } catch (const std::invalid_argument& error) {
    return std::string(error.what()).find(words) != std::string::npos;
  }
  return false;
}

}  // namespace check

#define CHECK_JOIN_(a, b) a##b
#define CHECK_JOIN(a, b) CHECK_JOIN_(a, b)
#define CHECK_CASE(name, body)                                    \
  static void body();                                             \
  static const bool CHECK_JOIN(body, _) = check::add(name, body); \
  static void body()
#define TEST_CASE(name) CHECK_CASE(name, CHECK_JOIN(test_case_, __COUNTER__))
#define CHECK(...) check::expect((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define CHECK_THROWS_WITH(call, words) CHECK(check::rejects([&] { call; }, words))
