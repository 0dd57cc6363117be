// Precompiled for the tests.
#include <catch2/catch.hpp>
#include <filesystem>
