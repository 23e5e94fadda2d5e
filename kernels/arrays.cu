#include <algorithm>
#include <mutex>

#include "kernels/arrays.hpp"
#include "kernels/elements.hpp"
#include "launchbench/cuda.hpp"

namespace launchbench::kernels {
namespace {

constexpr unsigned threads = 256;
constexpr unsigned most_blocks = 1024;
constexpr std::size_t largest_result_bytes = 128;
// All bits set is -1, which is often the right value of an integer.
constexpr Bits integer_poison = 0xA5A5A5A5A5A5A5A5;

LB_HOST_DEVICE char* address_of(const ArrayView& array, std::size_t index) {
  std::int64_t offset = 0;
  for (int dimension = array.dimensions - 1; dimension > 0; --dimension) {
    const auto extent = static_cast<std::size_t>(array.extents[dimension]);
    offset += static_cast<std::int64_t>(index % extent) * array.byte_strides[dimension];
    index /= extent;
  }
  return array.data + offset + static_cast<std::int64_t>(index) * array.byte_strides[0];
}

LB_HOST_DEVICE Bits read(const ArrayView& array, std::size_t index) {
  return read_bits(address_of(array, index), array.scalar, 0);
}

LB_HOST_DEVICE void write(const ArrayView& array, std::size_t index, Bits bits) {
  write_bits(address_of(array, index), array.scalar, 0, bits);
}

LB_HOST_DEVICE Bits poison_for(Scalar scalar) {
  return low_bytes(is_real(scalar) ? ~Bits{0} : integer_poison, scalar);
}

LB_HOST_DEVICE double varied(double value, const Variation& variation, std::size_t index) {
  const double centred = 2 * value - 1;
  switch (variation.kind) {
    case Variation::Kind::scaled: return value * variation.amount;
    case Variation::Kind::nudged:
      return value + nudge_of(value, variation.amount, variation.seed, index);
    case Variation::Kind::signed_wide: return copysign(exp2(8 * fabs(centred) - 4), centred);
    case Variation::Kind::signed_narrow: return centred;
    case Variation::Kind::positive_wide: return exp2(4 * centred);
    default: return value;
  }
}

struct Nothing {};

// Each job below visits one element at a time. It says what it gathers, and how two such merge.

struct JobWithoutResult {
  using Result = Nothing;
  LB_HOST_DEVICE static void merge(Nothing& /*into*/, const Nothing& /*other*/) {}
};

struct Copy : JobWithoutResult {
  ArrayView from;
  ArrayView to;
  Variation variation;

  LB_HOST_DEVICE void visit(std::size_t index, Nothing& /*result*/) const {
    Bits bits = read(from, index);
    if (variation.kind == Variation::Kind::poisoned) {
      bits = poison_for(from.scalar);
    } else if (variation.kind != Variation::Kind::same && is_real(from.scalar)) {
      const double value = to_value(bits, from.scalar);
      const Bits other = to_bits(varied(value, variation, index), from.scalar);
      // A mask's stand-in for infinity must not become one.
      if (value != 0 && is_finite(to_value(other, from.scalar))) bits = other;
    }
    write(to, index, bits);
  }
};

struct Poison : JobWithoutResult {
  ArrayView array;

  LB_HOST_DEVICE void visit(std::size_t index, Nothing& /*result*/) const {
    write(array, index, poison_for(array.scalar));
  }
};

struct Sample : JobWithoutResult {
  ArrayView array;
  ArrayView sample;

  // At random, since a stride could meet only one field of a record.
  LB_HOST_DEVICE void visit(std::size_t index, Nothing& /*result*/) const {
    const std::size_t picked =
        sample.count == array.count ? index : random_value<std::uint64_t>(1, index) % array.count;
    write(sample, index, to_bits(to_value(read(array, picked), array.scalar), Scalar::f64));
  }
};

struct Response : JobWithoutResult {
  NudgedOutputs nudged;
  Pattern values;
  float* response;

  LB_HOST_DEVICE void visit(std::size_t index, Nothing& /*result*/) const {
    const double value = value_at(values, index);
    const double up = to_value(read(nudged.up, index), nudged.up.scalar) - value;
    const double down = to_value(read(nudged.down, index), nudged.down.scalar) - value;
    const double rounding = fabs(up + down);
    const double slope = nudged.share_of_the_slope * fabs(up - down) / 2;
    response[index] = raised_response(response[index], slope > rounding ? slope : rounding);
  }
};

struct Digest {
  using Result = std::uint64_t;
  ArrayView array;

  LB_HOST_DEVICE void visit(std::size_t index, std::uint64_t& sum) const {
    sum += random_value<std::uint64_t>(random_value<std::uint64_t>(1, index), read(array, index));
  }
  LB_HOST_DEVICE static void merge(std::uint64_t& into, std::uint64_t other) { into += other; }
};

struct Facts {
  using Result = ArrayFacts;
  ArrayView array;

  LB_HOST_DEVICE void visit(std::size_t index, ArrayFacts& facts) const {
    const double value = to_value(read(array, index), array.scalar);
    if (!is_finite(value)) {
      ++facts.not_finite;
    } else if (value == 0) {
      ++facts.zeros;
    } else {
      merge(facts, {0, 0, value != floor(value) ? 1U : 0U, value, value, value, value * value});
    }
  }
  LB_HOST_DEVICE static void merge(ArrayFacts& into, const ArrayFacts& other) {
    into.not_finite += other.not_finite;
    into.zeros += other.zeros;
    into.fractions += other.fractions;
    into.least = fmin(into.least, other.least);
    into.most = fmax(into.most, other.most);
    into.sum += other.sum;
    into.sum_of_squares += other.sum_of_squares;
  }
};

struct Errors {
  using Result = ArrayErrors;
  ArrayView found;
  Expected expected;

  LB_HOST_DEVICE void visit(std::size_t index, ArrayErrors& errors) const {
    const Bits bits = read(found, index);
    const double value = to_value(bits, found.scalar);
    const double wanted = value_at(expected.values, index);
    const bool are_finite = is_finite(value) && is_finite(wanted);
    const double error = are_finite ? fabs(value - wanted) : HUGE_VAL;
    if (are_finite) {
      errors.squared_errors += error * error;
      errors.squared_values += wanted * wanted;
    }
    double allowed = 0;
    if (is_real(found.scalar)) {
      if (error <= expected.allowance.relative * fabs(wanted) && are_finite) return;
      // The expected value may be of a wider type, and beyond the range of this one.
      if (bits == to_bits(wanted, found.scalar) || (value != value && wanted != wanted)) return;
      allowed = are_finite ? allowed_error(expected, index) : 0;
      if (error <= allowed) return;
    } else {
      if (bits == bits_at(expected.values, index)) return;
      const float* const response = expected.allowance.response;
      if (response != nullptr && response[index] > 0) return;
    }
    const std::size_t unwritten = bits == poison_for(found.scalar) ? 1 : 0;
    const double ratio = allowed > 0 ? error / allowed : HUGE_VAL;
    merge(errors, {1, unwritten, error, index, error - allowed, ratio, 0, 0});
  }

  LB_HOST_DEVICE static void merge(ArrayErrors& into, const ArrayErrors& other) {
    const bool is_worse = other.largest > into.largest ||
                          (other.largest == into.largest && other.largest_at < into.largest_at);
    if (other.differing > 0 && (into.differing == 0 || is_worse)) {
      into.largest = other.largest;
      into.largest_at = other.largest_at;
    }
    into.differing += other.differing;
    into.unwritten += other.unwritten;
    into.most_excess = fmax(into.most_excess, other.most_excess);
    into.most_ratio = fmax(into.most_ratio, other.most_ratio);
    into.squared_errors += other.squared_errors;
    into.squared_values += other.squared_values;
  }
};

template <class Job, class Result = typename Job::Result>
__global__ void visit_kernel(const __grid_constant__ Job job, std::size_t count, Result* parts) {
  Result own{};
  const std::size_t step = std::size_t{gridDim.x} * threads;
  for (std::size_t i = std::size_t{blockIdx.x} * threads + threadIdx.x; i < count; i += step)
    job.visit(i, own);
  if (parts == nullptr) return;

  __shared__ alignas(Result) char memory[threads * sizeof(Result)];
  auto* const results = reinterpret_cast<Result*>(memory);
  results[threadIdx.x] = own;
  for (unsigned half = threads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) Job::merge(results[threadIdx.x], results[threadIdx.x + half]);
  }
  if (threadIdx.x == 0) parts[blockIdx.x] = results[0];
}

unsigned blocks_for(std::size_t count) {
  return static_cast<unsigned>(std::min<std::size_t>(count / (4 * threads) + 1, most_blocks));
}

template <class Job>
typename Job::Result visit_on_the_host(const Job& job, std::size_t count) {
  typename Job::Result result{};
  for (std::size_t i = 0; i < count; ++i) job.visit(i, result);
  return result;
}

// Room for each block's result. It is never freed, since CUDA may end first.
std::pair<void*, std::unique_lock<std::mutex>> borrow_parts() {
  static std::mutex mutex;
  static void* const parts = [] {
    void* memory = nullptr;
    LB_CHECK(cudaHostAlloc(&memory, most_blocks * largest_result_bytes, cudaHostAllocPortable));
    return memory;
  }();
  return {parts, std::unique_lock{mutex}};
}

template <class Job>
typename Job::Result visit_all(const Job& job, const ArrayView& array) {
  using Result = typename Job::Result;
  static_assert(sizeof(Result) <= largest_result_bytes);
  if (!array.is_on_device) return visit_on_the_host(job, array.count);

  const auto [memory, lock] = borrow_parts();
  auto* const parts = static_cast<Result*>(memory);
  const unsigned blocks = blocks_for(array.count);
  visit_kernel<<<blocks, threads, 0, cudaStreamLegacy>>>(job, array.count, parts);
  LB_CHECK(cudaGetLastError());
  LB_CHECK(cudaStreamSynchronize(cudaStreamLegacy));
  Result result{};
  for (unsigned block = 0; block < blocks; ++block) Job::merge(result, parts[block]);
  return result;
}

}  // namespace

void start_copy(const ArrayView& from, const ArrayView& to, const Variation& variation,
                cudaStream_t stream) {
  const Copy job{{}, from, to, variation};
  if (!to.is_on_device) {
    visit_on_the_host(job, to.count);
    return;
  }
  visit_kernel<<<blocks_for(to.count), threads, 0, stream>>>(job, to.count,
                                                             static_cast<Nothing*>(nullptr));
  LB_CHECK(cudaGetLastError());
}

void poison(const ArrayView& array) {
  visit_all(Poison{{}, array}, array);
}

std::uint64_t digest_of(const ArrayView& array) {
  return visit_all(Digest{array}, array);
}

void take_sample(const ArrayView& array, const ArrayView& sample) {
  visit_all(Sample{{}, array, sample}, sample);
}

ArrayFacts facts_of(const ArrayView& array) {
  return visit_all(Facts{array}, array);
}

ArrayErrors errors_of(const ArrayView& found, const Expected& expected) {
  return visit_all(Errors{found, expected}, found);
}

void raise_response(const NudgedOutputs& nudged, const Pattern& values, float* response) {
  visit_all(Response{{}, nudged, values, response}, nudged.up);
}

}  // namespace launchbench::kernels
