#include "python/native/array.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <optional>
#include <stdexcept>

#include "kernels/elements.hpp"
#include "python/native/current_device.hpp"

namespace launchbench::python {
namespace {

using kernels::ArrayView;
using kernels::Scalar;

constexpr std::size_t values_sampled = 4096;

// Dimensions that follow one another in memory become one, so most arrays need no division.
void set_layout(ArrayView& view, const std::vector<std::int64_t>& shape,
                const std::vector<std::int64_t>& byte_strides) {
  for (std::size_t i = 0; i < shape.size(); ++i) {
    view.count *= static_cast<std::size_t>(shape[i]);
    if (shape[i] == 1) continue;
    const int last = view.dimensions - 1;
    if (last >= 0 && view.byte_strides[last] == shape[i] * byte_strides.at(i)) {
      view.extents[last] *= shape[i];
      view.byte_strides[last] = byte_strides[i];
      continue;
    }
    if (view.dimensions == ArrayView::most_dimensions) {
      throw std::invalid_argument{
          fmt::format("an array may have at most {} dimensions", ArrayView::most_dimensions)};
    }
    view.extents[view.dimensions] = shape[i];
    view.byte_strides[view.dimensions++] = byte_strides.at(i);
  }
}

// Python gets it as a MemoryError.
struct NoRoom : std::bad_alloc {
  [[nodiscard]] const char* what() const noexcept override {
    return "the GPU has no room for the copies that checking needs; use a smaller problem, or "
           "empty "
           "the framework's cache of memory";
  }
};

std::shared_ptr<void> device_memory(std::size_t bytes) {
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    static_cast<void>(cudaGetLastError());
    throw NoRoom{};
  }
  check(status, "cudaMalloc");
  return {memory, cudaFree};
}

}  // namespace

template <class Action>
auto Array::on_its_device(const Action& action) const {
  std::optional<CurrentDevice> current;
  if (device_ != host) current.emplace(device_);
  return action();
}

Array::Array(std::uintptr_t address, Scalar scalar, const std::vector<std::int64_t>& shape,
             const std::vector<std::int64_t>& byte_strides, bool is_on_device)
    : view_{.data = std::bit_cast<char*>(address), .scalar = scalar} {
  set_layout(view_, shape, byte_strides);
  // An empty array has no address to ask about.
  view_.is_on_device = is_on_device && view_.count > 0;
  if (!view_.is_on_device) return;
  cudaPointerAttributes attributes{};
  LB_CHECK(cudaPointerGetAttributes(&attributes, view_.data));
  if (attributes.type == cudaMemoryTypeUnregistered)
    throw std::invalid_argument{"an array's address is not one of a GPU"};
  device_ = attributes.device;
}

Array::Array(Scalar scalar, std::size_t count, int device, std::shared_ptr<void> memory)
    : view_{.data = static_cast<char*>(memory.get()),
            .scalar = scalar,
            .is_on_device = device != host},
      device_{device},
      memory_{std::move(memory)} {
  set_layout(view_, {static_cast<std::int64_t>(count)},
             {static_cast<std::int64_t>(size_of(scalar))});
}

Array Array::allocate(Scalar scalar, std::size_t count, int device) {
  const std::size_t bytes = count * size_of(scalar);
  if (device == host) {
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): words, so that any type is aligned.
    return {scalar, count, host, std::make_shared<std::uint64_t[]>(bytes / 8 + 1)};
  }
  const CurrentDevice current{device};
  return {scalar, count, device, device_memory(bytes)};
}

Array Array::copy() const {
  Array own = allocate(scalar(), count(), device_);
  own.load(*this, {});
  return own;
}

Array Array::on(int device) const {
  if (device == device_) return *this;
  const Array dense = copy();
  Array moved = allocate(scalar(), count(), device);
  LB_CHECK(cudaMemcpy(moved.view_.data, dense.view_.data, bytes(), cudaMemcpyDefault));
  return moved;
}

void Array::require_as_many(const Array& other) const {
  if (other.count() != count()) throw std::invalid_argument{"the arrays differ in size"};
}

void Array::start_load(const Array& from, std::uintptr_t stream) const {
  require_as_many(from);
  if (from.scalar() != scalar() || from.device_ != device_)
    throw std::invalid_argument{"the arrays differ in type or place"};
  on_its_device(
      [&] { kernels::start_copy(from.view_, view_, {}, std::bit_cast<cudaStream_t>(stream)); });
}

void Array::load(const Array& from, const kernels::Variation& variation) const {
  require_as_many(from);
  if (from.scalar() != scalar()) throw std::invalid_argument{"the arrays differ in type"};
  const Array near = from.on(device_);
  on_its_device([&] {
    kernels::start_copy(near.view_, view_, variation, cudaStreamLegacy);
    if (is_on_device()) LB_CHECK(cudaStreamSynchronize(cudaStreamLegacy));
  });
}

void Array::poison() const {
  on_its_device([&] { kernels::poison(view_); });
}

std::uint64_t Array::digest() const {
  return on_its_device([&] { return kernels::digest_of(view_); });
}

kernels::ArrayFacts Array::facts() const {
  return on_its_device([&] { return kernels::facts_of(view_); });
}

double Array::spread() const {
  const Array sample = allocate(Scalar::f64, std::min(count(), values_sampled), device_);
  on_its_device([&] { kernels::take_sample(view_, sample.view_); });
  std::vector<double> values(sample.count());
  if (!values.empty()) std::memcpy(values.data(), sample.on(host).view_.data, sample.bytes());
  return spread_of(std::move(values));
}

std::pair<std::uint64_t, double> Array::element(std::size_t index) const {
  if (!memory_ || index >= count()) throw std::out_of_range{"a copy has no such element"};
  const std::size_t size = size_of(scalar());
  const Array one{scalar(), 1, device_, {memory_, view_.data + index * size}};
  const kernels::Bits bits = kernels::read_bits(one.on(host).view_.data, scalar(), 0);
  return {bits, kernels::to_value(bits, scalar())};
}

Array Array::no_response() const {
  Array response = allocate(Scalar::f32, count(), device_);
  if (is_on_device())
    on_its_device([&] { LB_CHECK(cudaMemset(response.view_.data, 0, response.bytes())); });
  return response;
}

void Array::raise_response(const Array& up, const Array& down, double share_of_the_slope,
                           const Array& response) const {
  for (const Array* each : {&up, &down, &response}) require_as_many(*each);
  const Array near_up = up.on(device_);
  const Array near_down = down.on(device_);
  on_its_device([&] {
    kernels::raise_response({near_up.view_, near_down.view_, share_of_the_slope},
                            kernels::stored(scalar(), view_.data),
                            reinterpret_cast<float*>(response.view_.data));
  });
}

kernels::ArrayErrors Array::errors_of(const Array& found, kernels::Allowance allowance,
                                      const Array* response) const {
  require_as_many(found);
  if (!memory_) throw std::logic_error{"the expected values must be a copy"};
  if (response != nullptr) {
    allowance.response = reinterpret_cast<float*>(response->view_.data);
    allow_for_typical_response(allowance, response->spread());
  }
  const kernels::Expected expected{kernels::stored(scalar(), view_.data), count(), allowance};
  const Array near = found.on(device_);
  return on_its_device([&] { return kernels::errors_of(near.view_, expected); });
}

Array::Shared Array::share() const {
  if (!memory_) throw std::logic_error{"only a copy can be shared"};
  if (!is_on_device()) return {scalar(), count(), host, {view_.data, bytes()}};
  cudaIpcMemHandle_t handle{};
  on_its_device([&] { LB_CHECK(cudaIpcGetMemHandle(&handle, view_.data)); });
  return {scalar(), count(), device_, {std::begin(handle.reserved), std::end(handle.reserved)}};
}

Array::Array(const Shared& shared) {
  if (shared.device == host) {
    *this = allocate(shared.scalar, shared.count, host);
    shared.content.copy(view_.data, bytes());
    return;
  }
  cudaIpcMemHandle_t handle{};
  shared.content.copy(std::begin(handle.reserved), sizeof handle.reserved);
  const CurrentDevice current{shared.device};
  void* memory = nullptr;
  LB_CHECK(cudaIpcOpenMemHandle(&memory, handle, cudaIpcMemLazyEnablePeerAccess));
  *this = {shared.scalar, shared.count, shared.device, {memory, cudaIpcCloseMemHandle}};
}

}  // namespace launchbench::python
