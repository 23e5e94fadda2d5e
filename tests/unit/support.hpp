#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "os/errors.hpp"

namespace launchbench {

// These two spare us GoogleMock, which systems package apart from GoogleTest.
inline testing::AssertionResult mentions(const std::string& text, const std::string& part) {
  return testing::AssertionResult{text.find(part) != std::string::npos} << "the text is: " << text;
}

template <class Range>
testing::AssertionResult holds(const Range& range,
                               const std::vector<typename Range::value_type>& expected) {
  return testing::AssertionResult{std::ranges::equal(range, expected)}
         << testing::PrintToString(range);
}

/// The message of the UsageError that `call` throws, or "accepted".
template <class Call>
std::string refusal_of(const Call& call) {
  try {
    static_cast<void>(call());
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

/// Gives `parse` seeded mutations of `sample`. It may refuse any, but only with a UsageError.
template <class Parse>
void fuzz(const std::string& sample, const std::string& alphabet, int rounds, const Parse& parse) {
  std::mt19937 random{1};
  int refused = 0;
  for (int round = 0; round < rounds; ++round) {
    std::string text = sample;
    for (auto edits = 1 + random() % 4; edits > 0 && !text.empty(); --edits) {
      const std::size_t at = random() % text.size();
      const char c =
          alphabet.empty() ? static_cast<char>(random()) : alphabet[random() % alphabet.size()];
      switch (random() % 8) {
        case 0: text.erase(at, 1 + random() % 8); break;
        case 1: text.insert(at, 1 + random() % 20, c); break;
        case 2: text.insert(at, 1, c); break;
        default: text[at] = c;
      }
    }
    refused += refusal_of([&] { return parse(text); }) == "accepted" ? 0 : 1;
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, rounds);
}

}  // namespace launchbench
