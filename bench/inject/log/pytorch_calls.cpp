#include "inject/log/pytorch_calls.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <charconv>
#include <cstring>
#include <memory>
#include <optional>
#include <unordered_map>

#include "inject/driver.hpp"
#include "os/elf_file.hpp"

namespace launchbench::inject {
namespace {

constexpr const char* next_sequence_symbol = "_ZN2at15sequence_number4peekEv";
constexpr const char* current_node_symbol = "_ZN5torch8autograd16get_current_nodeEv";
// A symbol does not show what its function returns. The parameter of this one shows which kind of
// pointer holds a node.
constexpr std::string_view shows_the_pointer =
    "_ZN5torch8autograd4impl20set_grad_accumulatorERKN2at6TensorE";
constexpr std::string_view for_shared_nodes = "St8weak_ptrINS0_4NodeEE";
constexpr std::string_view for_counted_nodes =
    "N3c1018weak_intrusive_ptrINS0_4NodeENS6_6detail34intrusive_target_default_null_typeIS8_EEEE";
// A node's first member follows its table of functions, and a weak pointer or a count.
constexpr std::size_t sequence_in_a_shared_node = 24;
constexpr std::size_t sequence_in_a_counted_node = 16;
constexpr std::size_t count_in_a_counted_node = 8;

// As c10::intrusive_ptr. The engine and the thread each hold a node that runs, so ours is never
// its last reference.
struct CountedNode {
  char* node;

  CountedNode(const CountedNode&) = delete;
  CountedNode& operator=(const CountedNode&) = delete;
  ~CountedNode() {
    if (node != nullptr)
      --std::atomic_ref{*reinterpret_cast<std::uint64_t*>(node + count_in_a_counted_node)};
  }
};

struct Library {
  void* handle{nullptr};
  std::uint64_t (*next_sequence)(){nullptr};
  std::shared_ptr<char> (*shared_node)(){nullptr};
  CountedNode (*counted_node)(){nullptr};
};

template <class Function>
void find(void* handle, const char* symbol, Function& function) {
  function = reinterpret_cast<Function>(dlsym(handle, symbol));
}

Library open_library() {
  Library found{dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD)};
  if (found.handle == nullptr) return found;
  const auto has = [&](std::string_view pointer) {
    return dlsym(found.handle, std::string{shows_the_pointer}.append(pointer).c_str()) != nullptr;
  };
  if (has(for_shared_nodes)) find(found.handle, current_node_symbol, found.shared_node);
  if (has(for_counted_nodes)) find(found.handle, current_node_symbol, found.counted_node);
  find(found.handle, next_sequence_symbol, found.next_sequence);
  return found;
}

// A program may use the GPU before it imports PyTorch. Looking for it is slow, so that is rare.
const Library& library() {
  constexpr std::int64_t time_between_looks_ns = 1'000'000'000;
  static const Library none;
  static std::atomic<const Library*> known{&none};
  static std::atomic<std::int64_t> next_look_ns{0};
  if (known == &none && monotonic_ns() >= next_look_ns) {
    if (const Library found = open_library(); found.handle != nullptr) known = new Library{found};
    next_look_ns = monotonic_ns() + time_between_looks_ns;
  }
  return *known;
}

std::optional<std::uint64_t> sequence_of(const char* node, std::size_t offset) {
  if (node == nullptr) return std::nullopt;
  std::uint64_t sequence = 0;
  std::memcpy(&sequence, node + offset, sizeof sequence);
  return sequence;
}

// "aten::add" for at::_ops::add_Tensor::call, the function that every call of it goes through.
std::optional<std::string> operator_called_by(std::string_view symbol) {
  constexpr std::string_view space = "_ZN2at4_ops";
  if (!symbol.starts_with(space)) return std::nullopt;
  std::size_t length = 0;
  const char* const start =
      std::from_chars(symbol.begin() + space.size(), symbol.end(), length).ptr;
  const std::string_view rest{start, symbol.end()};
  if (length > rest.size() || !rest.substr(length).starts_with("4callE")) return std::nullopt;
  const std::string_view name = rest.substr(0, length);
  const auto* const overload = std::ranges::adjacent_find(
      name, [](char one, unsigned char next) { return one == '_' && std::isupper(next) != 0; });
  return "aten::" + std::string{name.begin(), overload};
}

using Operators = std::unordered_map<std::uintptr_t, std::string>;

Operators operators_by_address() {
  const link_map* module = nullptr;
  if (dlinfo(library().handle, RTLD_DI_LINKMAP, static_cast<void*>(&module)) != 0) return {};
  const int file = open(module->l_name, O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const auto bytes = static_cast<std::size_t>(lseek(file, 0, SEEK_END));
  void* const image = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (image == MAP_FAILED) return {};
  const ElfFile elf{{static_cast<const char*>(image), bytes}, SHT_DYNSYM};
  Operators operators;
  for (const ElfSymbol& symbol : elf.symbols()) {
    if (auto name = operator_called_by(symbol.name))
      operators[module->l_addr + symbol.entry.st_value] = std::move(*name);
  }
  munmap(image, bytes);
  return operators;
}

}  // namespace

AutogradPlace autograd_place() {
  const Library& torch = library();
  std::optional<std::uint64_t> of_a_node;
  if (torch.shared_node != nullptr) {
    of_a_node = sequence_of(torch.shared_node().get(), sequence_in_a_shared_node);
  } else if (torch.counted_node != nullptr) {
    of_a_node = sequence_of(torch.counted_node().node, sequence_in_a_counted_node);
  } else {
    return {};
  }
  if (of_a_node) return {static_cast<std::uint32_t>(*of_a_node + 1), true};
  // An operator has made its node before it launches.
  return {torch.next_sequence != nullptr ? static_cast<std::uint32_t>(torch.next_sequence()) : 0};
}

std::string pytorch_operator() {
  if (library().handle == nullptr) return "";
  // Never destroyed, since calls may come while the process ends.
  static const auto* const operators = new Operators{operators_by_address()};
  std::string outermost;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* name) {
        const auto found = operators->find(_Unwind_GetRegionStart(context));
        if (found != operators->end()) *static_cast<std::string*>(name) = found->second;
        return _URC_NO_REASON;
      },
      &outermost);
  return outermost;
}

}  // namespace launchbench::inject
