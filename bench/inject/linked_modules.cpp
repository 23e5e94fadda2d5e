#include "inject/linked_modules.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace launchbench::inject {
namespace {

template <class Type>
Type* at_address(Elf64_Addr address) {
  return reinterpret_cast<Type*>(address);  // NOLINT(performance-no-int-to-ptr): ELF has numbers.
}

bool is_in_cuda(const void* address) {
  Dl_info info{};
  if (dladdr(address, &info) == 0) return false;
  const std::string_view path = info.dli_fname;
  return path.find("libcuda.so") != path.npos || path.find("libcupti.so") != path.npos;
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

  [[nodiscard]] bool needs_cuda() const {
    return std::ranges::any_of(dynamic_, [&](const Elf64_Dyn& entry) {
      if (entry.d_tag != DT_NEEDED) return false;
      const std::string_view library = text_at(entry.d_un.d_val);
      return library.starts_with("libcuda.so") || library.starts_with("libcupti.so");
    });
  }

  void redirect(const EntryPoints& entry_points) const {
    // This waits for a load in progress, and keeps the module from being unloaded.
    if (dlopen(*path_ != 0 ? path_ : nullptr, RTLD_LAZY | RTLD_NOLOAD) == nullptr) return;
    for (const auto& [table, bytes] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
      const std::span relocations{at_address<const Elf64_Rela>(address_of(table)),
                                  value_of(bytes) / sizeof(Elf64_Rela)};
      for (const Elf64_Rela& relocation : relocations) redirect(relocation, entry_points);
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

  void redirect(const Elf64_Rela& relocation, const EntryPoints& entry_points) const {
    const Elf64_Xword symbol = ELF64_R_SYM(relocation.r_info);
    if (symbol == 0 || relocation.r_addend != 0) return;
    const auto* const symbols = at_address<const Elf64_Sym>(address_of(DT_SYMTAB));
    const char* const name =
        at_address<const char>(address_of(DT_STRTAB) + symbols[symbol].st_name);
    if (role_of(name) == Role::none) return;
    // Otherwise it is wrapped already, or will be at its first call.
    const Elf64_Addr slot = base_ + relocation.r_offset;
    void* const bound = *at_address<void*>(slot);
    if (is_in_cuda(bound)) overwrite(slot, entry_points.wrap(name, bound));
  }

  void overwrite(Elf64_Addr slot, void* function) const {
    void* const page = at_address<void>(page_of(slot));
    const bool is_read_only = slot >= read_only_start_ && slot < read_only_end_;
    if (mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) return;
    std::atomic_ref{*at_address<void*>(slot)} = function;
    if (is_read_only) mprotect(page, 1, PROT_READ);
  }

  const char* path_;
  Elf64_Addr base_;
  std::span<const Elf64_Dyn> dynamic_;
  Elf64_Addr read_only_start_{0};
  Elf64_Addr read_only_end_{0};
};

}  // namespace

void wrap_linked_calls(const EntryPoints& entry_points) {
  std::vector<Module> clients;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* found) {
        if (const Module module{*info}; module.needs_cuda())
          static_cast<std::vector<Module>*>(found)->push_back(module);
        return 0;
      },
      &clients);
  for (const Module& client : clients) client.redirect(entry_points);
}

}  // namespace launchbench::inject
