// The library that LD_AUDIT names. The loader asks it about each lookup of a symbol, by dlsym or
// by linking, and it answers for the driver's functions with wrappers. Unlike CUPTI, that leaves
// the driver as fast as it was. It is in every child of the program, so it does nothing else.
#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <ctime>
#include <utility>

#include "inject/entry_points.hpp"
#include "inject/loader/static_tls.hpp"

namespace launchbench::inject {
namespace {

// CUDA 13 has under 300 addresses with a role.
constexpr std::size_t most_wrappers = 768;
constexpr Word per_thread_flag = 2;

enum class Library : std::uint8_t { other, driver, cupti, ours };

void* wrap_symbol(const char* symbol, void* address);

EntryPoints shared{nullptr, 0, wrap_symbol, false, 0};
std::array<EntryPoint, most_wrappers> entry_points{};
std::array<std::atomic<bool>, most_wrappers> is_filled{};
std::atomic<std::size_t> used{0};
[[gnu::tls_model("initial-exec")]] thread_local ThreadSlot own_slot{};
bool is_the_program_running = false;
void* (*programs_calloc)(std::size_t, std::size_t) = nullptr;

void* wrap(const EntryPoint& wanted);

EntryPoint entry_point_named(std::string_view symbol, void* address) {
  EntryPoint entry{};
  entry.name_length =
      symbol.substr(0, symbol.find('_')).copy(entry.name.data(), entry.name.size() - 1);
  entry.role = role_of(symbol);
  entry.form = form_of({entry.name.data(), entry.name_length});
  entry.is_per_thread = symbol.ends_with("_ptsz") || symbol.ends_with("_ptds");
  if (const std::size_t at = symbol.find("_v"); at != std::string_view::npos)
    std::from_chars(symbol.data() + at + 2, symbol.data() + symbol.size(), entry.suffix);
  entry.original = reinterpret_cast<AnyFunction>(address);
  return entry;
}

// The runtime gets nearly all of its functions from cuGetProcAddress(name, result, version, flags).
[[gnu::noinline]] int look_up(const EntryPoint& entry, const Arguments& arguments) {
  const int status = entry.call(arguments);
  const auto* const name = std::bit_cast<const char*>(arguments[0]);
  auto** const result = std::bit_cast<void**>(arguments[1]);
  if (status != 0 || name == nullptr || result == nullptr) return status;
  EntryPoint found = entry_point_named(name, *result);
  found.version = static_cast<int>(arguments[2]);
  found.is_per_thread = (arguments[3] & per_thread_flag) != 0;
  *result = wrap(found);
  return status;
}

[[gnu::noinline]] int pass_on(std::size_t index, Arguments& arguments) {
  const EntryPoint& entry = entry_points[index];
  if (entry.role == Role::lookup) return look_up(entry, arguments);
  const auto handler = shared.handler.load(std::memory_order_acquire);
  ThreadSlot& slot = own_slot;
  if (handler == nullptr || slot.is_in_a_call) [[unlikely]]
    return entry.call(arguments);
  const bool has_a_shortcut = slot.shortcut != nullptr && slot.era == shared.era;
  slot.is_in_a_call = true;
  const int status = (has_a_shortcut ? slot.shortcut : handler)(entry, arguments, slot);
  slot.is_in_a_call = false;
  return status;
}

template <std::size_t Index, class... Words>
int wrapper(Words... words) {
  Arguments arguments{words...};
  return pass_on(Index, arguments);
}

template <std::size_t... Indices>
constexpr std::array<AnyFunction, most_wrappers> make_wrappers(
    std::index_sequence<Indices...> /*indices*/) {
  return {wrapper<Indices>...};
}
constexpr auto wrappers = make_wrappers(std::make_index_sequence<most_wrappers>{});

// It takes no lock, which a fork could leave held. Two threads may wrap one address twice.
void* wrap(const EntryPoint& wanted) {
  auto* const unwrapped = reinterpret_cast<void*>(wanted.original);
  if (wanted.role == Role::none || wanted.original == nullptr) return unwrapped;
  for (std::size_t i = 0; i < std::min(used.load(), most_wrappers); ++i) {
    const bool is_known = is_filled[i] && entry_points[i].original == wanted.original;
    if (is_known || wrappers[i] == wanted.original) return reinterpret_cast<void*>(wrappers[i]);
  }
  const std::size_t index = used++;
  if (index >= most_wrappers) {
    shared.has_run_out = true;
    return unwrapped;
  }
  entry_points[index] = wanted;
  is_filled[index] = true;
  return reinterpret_cast<void*>(wrappers[index]);
}

void* wrap_symbol(const char* symbol, void* address) {
  return wrap(entry_point_named(symbol, address));
}

// For the sake of an audit library, the loader of glibc 2.35 to 2.37 calls the program's calloc
// once before the C library has started. malloc would then build its heap from small mappings for
// good, which is slower and never shrinks. The loader keeps that memory, so it can come from here.
void* loaders_calloc(std::size_t count, std::size_t size) {
  if (is_the_program_running) return programs_calloc(count, size);
  constexpr int access = PROT_READ | PROT_WRITE;
  void* const memory = mmap(nullptr, count * size, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory != MAP_FAILED ? memory : nullptr;
}

Library library_at(std::string_view path) {
  const std::string_view file = path.substr(path.rfind('/') + 1);
  if (file.starts_with("libcuda.so")) return Library::driver;
  if (file.starts_with("libcupti")) return Library::cupti;
  return file.starts_with("liblaunchbench_inject") ? Library::ours : Library::other;
}

}  // namespace
}  // namespace launchbench::inject

using launchbench::inject::Library;

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): link.h declares these.
unsigned la_version(unsigned version) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  launchbench::inject::shared.process_start_ns = now.tv_sec * 1'000'000'000 + now.tv_nsec;
  return std::min<unsigned>(version, LAV_CURRENT);
}

unsigned la_objopen(link_map* module, Lmid_t /*space*/, std::uintptr_t* cookie) {
  if (!launchbench::inject::is_the_program_running)
    launchbench::inject::make_room_for_tls_of(*module);
  const Library library = launchbench::inject::library_at(module->l_name);
  *cookie = static_cast<std::uintptr_t>(library);
  return library == Library::other ? LA_FLG_BINDFROM : LA_FLG_BINDFROM | LA_FLG_BINDTO;
}

void la_activity(std::uintptr_t* /*cookie*/, unsigned activity) {
  // The first of these comes before any code of the program has run.
  if (activity == LA_ACT_CONSISTENT) launchbench::inject::is_the_program_running = true;
}

std::uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned /*index*/, std::uintptr_t* user_cookie,
                            std::uintptr_t* owner_cookie, unsigned* flags, const char* name) {
  namespace inject = launchbench::inject;
  *flags |= LA_SYMB_NOPLTENTER | LA_SYMB_NOPLTEXIT;
  // Until the program runs, only the loader looks names up.
  const bool is_for_the_loader = !inject::is_the_program_running && (*flags & LA_SYMB_DLSYM) != 0;
  if (is_for_the_loader && std::string_view{name} == "calloc") {
    inject::programs_calloc = std::bit_cast<decltype(inject::programs_calloc)>(symbol->st_value);
    return std::bit_cast<std::uintptr_t>(&inject::loaders_calloc);
  }
  const auto user = static_cast<Library>(*user_cookie);
  const auto owner = static_cast<Library>(*owner_cookie);
  if (owner == Library::ours && std::string_view{name} == inject::entry_points_symbol)
    return std::bit_cast<std::uintptr_t>(&inject::shared);
  if (user != Library::other || owner == Library::other) return symbol->st_value;
  return std::bit_cast<std::uintptr_t>(
      inject::wrap_symbol(name, std::bit_cast<void*>(symbol->st_value)));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop
