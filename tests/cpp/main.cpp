// Catch2's runner. It is compiled apart from the tests, so that editing one does not rebuild it.
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
