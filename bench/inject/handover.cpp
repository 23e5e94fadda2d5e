// A module reaches a library's functions through a table of addresses, in which we put our own.
// LD_PRELOAD would do the same, but it reaches every child and stops programs built with ASan.
#include "inject/handover.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace launchbench::inject {
namespace {

// All of these take at most four pointers or integers, which travel in registers.
using CuptiFunction = int (*)(void*, void*, void*, void*);
constexpr std::array taking_cupti{"cuptiSubscribe", "cuptiSubscribe_v2",
                                  "cuptiActivityRegisterCallbacks",
                                  "cuptiActivityRegisterTimestampCallback", "cuptiActivityEnable"};

void (*give_way_first)() = nullptr;
std::array<CuptiFunction, taking_cupti.size()> originals{};

template <std::size_t Index>
int in_place_of(void* first, void* second, void* third, void* fourth) {
  give_way_first();
  return originals[Index](first, second, third, fourth);
}

constexpr std::array<CuptiFunction, taking_cupti.size()> replacements{
    in_place_of<0>, in_place_of<1>, in_place_of<2>, in_place_of<3>, in_place_of<4>};

template <class Type>
Type* at_address(Elf64_Addr address) {
  return reinterpret_cast<Type*>(address);  // NOLINT(performance-no-int-to-ptr): ELF has numbers.
}

class Module {
 public:
  explicit Module(const dl_phdr_info& info) : path_{info.dlpi_name}, base_{info.dlpi_addr} {
    for (const Elf64_Phdr& header : std::span{info.dlpi_phdr, info.dlpi_phnum}) {
      const Elf64_Addr start = base_ + header.p_vaddr;
      if (header.p_type == PT_DYNAMIC)
        dynamic_ = {at_address<const Elf64_Dyn>(start), header.p_memsz / sizeof(Elf64_Dyn)};
      if (header.p_type == PT_GNU_RELRO) {
        read_only_start_ = page_of(start);
        read_only_end_ = page_of(start + header.p_memsz);
      }
    }
  }

  [[nodiscard]] bool needs_cupti() const {
    return std::ranges::any_of(dynamic_, [&](const Elf64_Dyn& entry) {
      return entry.d_tag == DT_NEEDED && text_at(entry.d_un.d_val).starts_with("libcupti.so");
    });
  }

  void redirect() const {
    // This waits for a load in progress, and keeps the module from being unloaded.
    void* const handle = dlopen(*path_ != 0 ? path_ : nullptr, RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) return;
    for (const auto& [table, bytes] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
      const std::span relocations{at_address<const Elf64_Rela>(address_of(table)),
                                  value_of(bytes) / sizeof(Elf64_Rela)};
      for (const Elf64_Rela& relocation : relocations) redirect(relocation, handle);
    }
  }

 private:
  static Elf64_Addr page_of(Elf64_Addr address) {
    return address - address % static_cast<Elf64_Addr>(getpagesize());
  }

  [[nodiscard]] Elf64_Xword value_of(int tag) const {
    const auto entry = std::ranges::find(dynamic_, tag, &Elf64_Dyn::d_tag);
    return entry == dynamic_.end() ? 0 : entry->d_un.d_val;
  }

  // The loader has added the base to these, unless the table is read-only.
  [[nodiscard]] Elf64_Addr address_of(int tag) const {
    return value_of(tag) < base_ ? base_ + value_of(tag) : value_of(tag);
  }

  [[nodiscard]] std::string_view text_at(Elf64_Xword offset) const {
    return at_address<const char>(address_of(DT_STRTAB) + offset);
  }

  void redirect(const Elf64_Rela& relocation, void* handle) const {
    const Elf64_Xword symbol = ELF64_R_SYM(relocation.r_info);
    if (symbol == 0 || relocation.r_addend != 0) return;
    const auto* const symbols = at_address<const Elf64_Sym>(address_of(DT_SYMTAB));
    const auto* const name = std::ranges::find(taking_cupti, text_at(symbols[symbol].st_name));
    if (name == taking_cupti.end()) return;
    const auto index = static_cast<std::size_t>(name - taking_cupti.begin());
    const auto original = reinterpret_cast<CuptiFunction>(dlsym(handle, *name));
    if (originals[index] == nullptr) originals[index] = original;
    // Another module may use another copy of CUPTI.
    if (original != nullptr && original == originals[index])
      overwrite(base_ + relocation.r_offset, replacements[index]);
  }

  void overwrite(Elf64_Addr slot, CuptiFunction function) const {
    void* const page = at_address<void>(page_of(slot));
    const bool is_read_only = slot >= read_only_start_ && slot < read_only_end_;
    if (mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) return;
    std::atomic_ref{*at_address<CuptiFunction>(slot)} = function;
    if (is_read_only) mprotect(page, 1, PROT_READ);
  }

  const char* path_;
  Elf64_Addr base_;
  std::span<const Elf64_Dyn> dynamic_;
  Elf64_Addr read_only_start_{0};
  Elf64_Addr read_only_end_{0};
};

}  // namespace

void before_program_takes_cupti(void (*give_way)()) {
  give_way_first = give_way;
  std::vector<Module> clients;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* found) {
        if (const Module module{*info}; module.needs_cupti())
          static_cast<std::vector<Module>*>(found)->push_back(module);
        return 0;
      },
      &clients);
  for (const Module& client : clients) client.redirect();
}

}  // namespace launchbench::inject
