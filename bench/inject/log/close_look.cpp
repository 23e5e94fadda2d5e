#include "inject/log/close_look.hpp"

#include <cstring>

#include "inject/driver.hpp"
#include "inject/log/native_stack.hpp"
#include "inject/log/pytorch_calls.hpp"
#include "inject/log/ranges.hpp"
#include "timeline/call_context.hpp"

namespace launchbench::inject {
namespace {

// Between two looks, the run grows by this part of itself.
constexpr int growth = 4;

// The first walk of a large library's stack takes far longer, but is not repeated.
constexpr std::int64_t most_charged_for_a_call_ns = 100'000;

// A look also evicts the program's code and data from the caches, which costs it as much again.
constexpr std::int64_t cost_for_each_ns_of_ours = 2;

constexpr int new_families_in_a_phase = 3;
constexpr int most_looks_at_new_phases = 8;
constexpr std::size_t most_families = 20'000;
constexpr std::size_t most_operators_sought = 4000;

constexpr std::size_t usual_pointers = 4;
constexpr std::size_t usual_small_words = 24;
constexpr std::size_t most_pointers = 24;
constexpr std::size_t largest_small_parameter_bytes = 32;
constexpr std::size_t most_scalars = 32;
constexpr std::uint64_t lowest_address = std::uint64_t{1} << 32U;
constexpr std::uint64_t highest_address = std::uint64_t{1} << 48U;

void add_small_parameter(std::size_t index, std::span<const std::uint8_t> bytes,
                         std::vector<std::uint32_t>& words) {
  const std::size_t count = bytes.size() / sizeof(std::uint32_t);
  if (count == 0 || bytes.size() > largest_small_parameter_bytes) return;
  words.insert(words.end(), {static_cast<std::uint32_t>(index), static_cast<std::uint32_t>(count)});
  words.resize(words.size() + count);
  std::memcpy(&words[words.size() - count], bytes.data(), count * sizeof(std::uint32_t));
}

}  // namespace

// Any aligned eight bytes that the driver knows as an address are taken for a pointer.
void CloseLook::read_parameters(const LaunchCall& launch, timeline::Detail& detail) {
  const auto facts = kernels_.of(launch.function);
  detail.scalars.reserve(std::min(facts->parameters.size(), most_scalars));
  detail.small_parameters.reserve(usual_small_words);
  detail.accesses.reserve(usual_pointers);
  std::uint64_t digest = 0;
  std::uint64_t of_values = 0;
  std::uint64_t words = 0;
  std::size_t pointers = 0;
  for (std::size_t index = 0; index < facts->parameters.size(); ++index) {
    const auto bytes = launch.parameter(index, facts->parameters[index]);
    std::uint64_t own = 0;
    for (std::size_t at = 0; at < bytes.size(); at += sizeof digest) {
      const std::uint64_t word = word_at(bytes, at);
      // A sum, so that the hundreds of words of a large struct need not wait for each other.
      const std::uint64_t hash = timeline::mixed(timeline::mixed(0, word), ++words);
      digest += hash;
      if (word < lowest_address || word >= highest_address) {
        own += hash;
      } else if (++pointers <= most_pointers) {
        detail.accesses.push_back({word, 0, 0, static_cast<int>(index)});
      }
    }
    of_values = timeline::mixed(of_values, own);
    if (index >= most_scalars) continue;
    detail.scalars.push_back(bytes.size() <= sizeof own ? static_cast<std::uint32_t>(own) : 0);
    if (own != 0) add_small_parameter(index, bytes, detail.small_parameters);
  }
  // Some of its pointers would pass for all of them.
  if (pointers > most_pointers) detail.accesses.clear();
  for (timeline::Access& access : detail.accesses)
    access.allocation = allocations_.start_of(access.address);
  std::erase_if(detail.accesses, [](const timeline::Access& each) { return each.allocation == 0; });
  detail.parameters = static_cast<std::uint32_t>(digest);
  detail.values = static_cast<std::uint32_t>(of_values) | 1U;
}

timeline::Id CloseLook::site_of(const Request& request) {
  const std::uintptr_t thread = python_thread();
  if (const std::uint64_t key = python_.key_of_stack(thread); key != 0) {
    const bool is_a_kernel = request.kind == CallKind::launch;
    const auto [entry, is_new] = python_sites_.try_emplace(key + (is_a_kernel ? 1 : 0));
    if (is_new) entry->second = log_.id_of(python_.site_of(thread));
    if (is_new && is_a_kernel) log_.add_callers(python_.callers_of_site(thread));
    return entry->second;
  }
  // Unwinding takes longer than a launch, and far longer in a framework, where it finds no line of
  // the user's. So there it is for the rarer calls that advice names.
  if (queues_work(request.kind) && !has_python()) return log_.id_of(native_site());
  const bool is_named_in_advice = request.kind == CallKind::wait ||
                                  request.kind == CallKind::copy ||
                                  request.kind == CallKind::allocate ||
                                  request.kind == CallKind::free || request.kind == CallKind::build;
  return is_named_in_advice ? log_.id_of(native_site()) : 0;
}

// One line launches one kernel for one operator, so the stack is walked once for each such pair.
timeline::Id CloseLook::operator_of(timeline::Id site, std::uint64_t family) {
  const std::uint64_t key = timeline::mixed(family, site);
  if (const auto known = operators_.find(key); known != operators_.end()) return known->second;
  if (operators_.size() == most_operators_sought) return 0;
  return operators_[key] = log_.id_of_label(pytorch_operator());
}

bool CloseLook::note_kernel(std::uint64_t family) {
  const std::scoped_lock lock{mutex_};
  if (families_.size() == most_families || !families_.insert(family).second) return false;
  const bool may_start = !is_looking_ && looks_at_new_phases_ < most_looks_at_new_phases;
  if (may_start && ++new_families_ >= new_families_in_a_phase) {
    ++looks_at_new_phases_;
    is_looking_ = true;
  }
  return true;
}

void CloseLook::count(const Request& request, std::uint64_t family, std::int64_t now_ns) {
  const bool is_a_wait = request.kind == CallKind::wait || request.is_synchronous;
  if (!length_.ends_with(family, is_a_wait)) return;
  length_ = {};
  new_families_ = 0;
  allocations_.forget();
  python_sites_.clear();
  is_looking_ = false;
  due_at_call_ = calls_ + calls_ / growth;
  due_at_ns_ = now_ns + (now_ns - start_ns_) / growth;
}

void CloseLook::record(const Request& request, std::uint64_t family, std::int64_t call_ns) {
  const std::int64_t start_ns = monotonic_ns();
  timeline::Detail detail{.call_ns = call_ns, .range = innermost_range()};
  if (request.kind == CallKind::allocate || request.kind == CallKind::free) allocations_.forget();
  if (request.launch != nullptr) read_parameters(*request.launch, detail);
  int role = 0;
  for (const std::uint64_t address : {request.target, request.source}) {
    if (address != 0 && address < highest_address)
      detail.accesses.push_back({address, request.bytes, allocations_.start_of(address), role});
    ++role;
  }
  const std::scoped_lock lock{mutex_};
  detail.site = site_of(request);
  if (queues_work(request.kind)) {
    const AutogradPlace place = autograd_place();
    detail.sequence = place.sequence;
    detail.is_backward = place.is_backward;
  }
  // The walk is not repeated, so it does not put off the next look.
  const std::int64_t walk_start_ns = monotonic_ns();
  if (request.kind == CallKind::launch)
    detail.framework_operator = operator_of(detail.site, family);
  const std::int64_t walk_ns = monotonic_ns() - walk_start_ns;
  log_.add(std::move(detail));
  if (is_looking_) count(request, family, start_ns);
  const std::int64_t cost_ns = monotonic_ns() - start_ns;
  const std::int64_t charged_ns = std::min(cost_ns - walk_ns, most_charged_for_a_call_ns);
  allowance_.spend(cost_for_each_ns_of_ours * charged_ns, start_ns);
  log_.observer_ns += cost_ns;
}

}  // namespace launchbench::inject
