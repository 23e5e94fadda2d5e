// Finding a captured kernel's outputs, with host functions for kernels.
#include "tune/device/written_memory.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <numeric>

#include "core/text.hpp"
#include "support.hpp"

namespace launchbench::tune {
namespace {

constexpr std::size_t n = 1000;
constexpr std::uint64_t base = std::uint64_t{0x7f} << 40U;

struct Data {
  std::array<float, n> x{};
  std::array<std::int32_t, n> index{};
  std::array<float, n> y{};
};

Bytes bytes_of(const Data& data) {
  return {reinterpret_cast<const char*>(&data), sizeof data};
}

Data data_in(const Bytes& bytes) {
  Data data;
  std::memcpy(static_cast<void*>(&data), bytes.data(), sizeof data);
  return data;
}

class WrittenMemory : public testing::Test {
 protected:
  using Kernel = std::function<void(Data&)>;

  WrittenMemory() {
    std::iota(data.x.begin(), data.x.end(), 1.0F);
    std::iota(data.index.rbegin(), data.index.rend(), 0);
  }

  // The program launches it twice, and the second launch is captured.
  void capture(const Kernel& kernel) {
    kernel(data);
    memory.before = bytes_of(data);
    kernel(data);
    memory.after = bytes_of(data);
  }

  /// Each buffer that is not an input, with its role and size.
  std::string replay(const Kernel& kernel, bool disturbs = true) {
    memory.pieces.clear();
    for (const char* label : {"x", "index", "y"}) {
      const std::size_t offset = memory.pieces.size() * sizeof data.x;
      const Scalar own = memory.pieces.size() == 1 ? Scalar::i32 : Scalar::f32;
      const Scalar scalar = has_types ? own : Scalar::u8;
      memory.pieces.push_back({.label = label,
                               .scalar = scalar,
                               .count = sizeof data.x / size_of(scalar),
                               .fill = {.kind = Fill::Kind::file, .offset = offset},
                               .address = base + offset});
    }
    const auto run = [&](const Bytes& before, Bytes& after) {
      Data copy = data_in(before);
      kernel(copy);
      after = bytes_of(copy);
    };
    found = find_outputs(memory, run, disturbs, folder.path());
    std::vector<std::string> outputs;
    std::size_t bytes = 0;
    for (const Buffer& buffer : found.buffers) {
      EXPECT_EQ(buffer.address, base + bytes) << "the buffers must tile the memory";
      bytes += buffer.bytes();
      if (buffer.is_output())
        outputs.push_back(fmt::format("{}: {} {}", buffer.label,
                                      buffer.role == Buffer::Role::out ? "out" : "inout",
                                      buffer.count));
    }
    EXPECT_EQ(bytes, found.problem.empty() ? sizeof data : 0);
    return join(outputs);
  }

  std::string outputs_of(const Kernel& kernel) {
    capture(kernel);
    return replay(kernel);
  }

  // Whether a kernel that does nothing would leave the last output right.
  [[nodiscard]] bool passes_an_empty_kernel() const {
    const Buffer& output =
        *std::ranges::find_if(found.buffers.rbegin(), found.buffers.rend(), &Buffer::is_output);
    if (output.fill.kind == Fill::Kind::poison) return false;
    const Bytes initial = output.fill.file.empty()
                              ? memory.before.substr(output.fill.offset, output.bytes())
                              : read_file(output.fill.file, sizeof data);
    return initial == read_file(found.expected_files.back(), sizeof data);
  }

  Data data;
  bool has_types{true};
  CapturedMemory memory;
  Replayed found;
  TemporaryFolder folder;
};

void twice(Data& d) {
  std::ranges::transform(d.x, d.y.begin(), [](float value) { return 2 * value; });
}

TEST_F(WrittenMemory, AnOutputThatAlreadyHoldsItsAnswerIsFound) {
  EXPECT_EQ(outputs_of(twice), "y: out 1000");
  EXPECT_EQ(memory.before, memory.after);
  EXPECT_EQ(read_file(found.expected_files.at(0), sizeof data), memory.after.substr(8 * n));
  EXPECT_TRUE(found.is_exact);
  EXPECT_EQ(replay(twice, false), "");
  has_types = false;
  EXPECT_EQ(replay(twice), "y: out 4000");
}

TEST_F(WrittenMemory, ATensorMapIsNotDisturbed) {
  // The first element of `index` that is aligned as a tensor map is.
  constexpr std::size_t first = 8;
  static_assert((base + sizeof data.x + 4 * first) % 64 == 0);
  std::memcpy(&data.index[first], &base, sizeof base);
  const auto map = [](const Data& d) { return std::vector(&d.index[first], &d.index[first + 32]); };
  const auto intact = map(data);
  const auto with_the_map = [&](Data& d) {
    ASSERT_EQ(map(d), intact);
    twice(d);
  };
  EXPECT_EQ(outputs_of(with_the_map), "y: out 1000");
}

TEST_F(WrittenMemory, CopiesAndConstantsAreFound) {
  for (const bool types : {true, false}) {
    has_types = types;
    const std::string whole = types ? "y: out 1000" : "y: out 4000";
    EXPECT_EQ(outputs_of([](Data& d) { d.y = d.x; }), whole);
    EXPECT_EQ(outputs_of([](Data& d) { d.y.fill(0); }), whole);
    EXPECT_EQ(outputs_of([](Data& d) { d.index.fill(-1); }), "index" + whole.substr(1));
  }
}

TEST_F(WrittenMemory, OnlyThePartThatIsWrittenIsAnOutput) {
  EXPECT_EQ(outputs_of([](Data& d) { d.y[7] = std::accumulate(d.x.begin(), d.x.end(), 0.0F); }),
            "y from element 7: out 1");
}

TEST_F(WrittenMemory, IndicesAreNeverPoisoned) {
  const auto gather = [](Data& d) {
    for (std::size_t i = 0; i < n; ++i) d.y[i] = d.x.at(static_cast<std::size_t>(d.index[i]));
  };
  EXPECT_EQ(outputs_of(gather), "y: out 1000");
  has_types = false;
  EXPECT_EQ(replay(gather), "y: out 4000");
}

TEST_F(WrittenMemory, AScatterPoisonsOnlyWhatItWrites) {
  const auto scatter = [](Data& d) {
    for (std::size_t i = 0; i < n; i += 2) d.y.at(static_cast<std::size_t>(d.index[i])) = d.x[i];
  };
  for (const bool types : {true, false}) {
    has_types = types;
    EXPECT_EQ(outputs_of(scatter),
              types ? "y from element 1: inout 999" : "y from element 4: inout 3996");
    EXPECT_FALSE(passes_an_empty_kernel());
    Data start = data;
    const Bytes initial = read_file(found.buffers.back().fill.file, sizeof data);
    std::memcpy(&start.y[1], initial.data(), initial.size());
    scatter(start);
    EXPECT_EQ(bytes_of(start), memory.after);
  }
}

TEST_F(WrittenMemory, WorkInPlaceKeepsItsInput) {
  EXPECT_EQ(outputs_of([](Data& d) {
              for (std::size_t i = 0; i < n; ++i) d.y[i] += d.x[i];
            }),
            "y: inout 1000");
  EXPECT_EQ(found.buffers.back().fill.offset, 8 * n);
  EXPECT_FALSE(passes_an_empty_kernel());
  EXPECT_EQ(found.weak_outputs, 0);
}

TEST_F(WrittenMemory, AProductWithZeroGetsANumberForPoison) {
  EXPECT_EQ(outputs_of([](Data& d) {
              for (std::size_t i = 0; i < n; ++i) d.y[i] = d.x[i] + 0 * d.y[i];
            }),
            "y: inout 1000");
  EXPECT_FALSE(passes_an_empty_kernel());
}

TEST_F(WrittenMemory, WorkInPlaceThatChangesNothingNeverVerifiesAnEmptyKernel) {
  const auto in_place = [&](float (*change)(float)) {
    return outputs_of([=](Data& d) { std::ranges::transform(d.x, d.x.begin(), change); });
  };
  EXPECT_EQ(in_place([](float value) { return std::abs(value); }), "");
  EXPECT_EQ(in_place([](float value) { return std::fmod(std::round(value), 2000.0F); }),
            "x: inout 1000");
  EXPECT_EQ(found.weak_outputs, 1);
  EXPECT_EQ(in_place([](float value) { return std::min(value, 500.0F); }),
            "x from element 499: inout 501");
  EXPECT_FALSE(passes_an_empty_kernel());
}

TEST_F(WrittenMemory, AnOutputWithNanIsComparedByItsBytes) {
  data.x[3] = NAN;
  EXPECT_EQ(outputs_of(twice), "y: out 4000");
}

TEST_F(WrittenMemory, ReorderedSumsPassOnlyWhereTheTypeIsKnown) {
  int launches = 0;
  const auto sum = [&](Data& d) { d.y[0] = 1000 + 1e-4F * static_cast<float>(++launches % 5); };
  EXPECT_EQ(outputs_of(sum), "y: out 1");
  EXPECT_FALSE(found.is_exact);
  has_types = false;
  launches = 3;
  replay(sum);
  EXPECT_TRUE(mentions(found.problem, "atomics reorder; for reals, give a source file"));
}

TEST_F(WrittenMemory, AReplayThatDiffersIsRefused) {
  capture(twice);
  replay([](Data& d) {
    twice(d);
    d.y[999] = 0;
  });
  EXPECT_TRUE(mentions(found.problem, "y, element 999 is 0, and was 2000 in the program"));
  EXPECT_TRUE(mentions(found.problem, "memory that could not be found"));
}

}  // namespace
}  // namespace launchbench::tune
