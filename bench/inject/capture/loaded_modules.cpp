#include "inject/capture/loaded_modules.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "os/elf_file.hpp"

namespace launchbench::inject {
namespace {

std::size_t hash_of(const std::string& symbol) {
  return std::hash<std::string>{}(symbol);
}

}  // namespace

void LoadedModules::add(std::string_view cubin) {
  const std::size_t number = count_++;
  if (!cubin.starts_with(ELFMAG)) return;
  try {
    replace_file(folder_ / std::to_string(number), cubin);
    const ElfFile elf{cubin};
    for (const ElfSymbol& symbol : elf.symbols()) {
      if (symbol.is_kernel()) cubins_by_kernel_.emplace(hash_of(symbol.name), number);
    }
  } catch (const std::exception& error) {
    failure_ = error.what();
  }
}

void LoadedModules::match(CUmodule handle, std::size_t cubin) {
  matches_[handle] = {cubin, unloadings_};
  matched_cubins_.insert(cubin);
}

std::vector<std::size_t> LoadedModules::cubins_with(const std::string& symbol) const {
  std::vector<std::size_t> cubins;
  const auto [first, end] = cubins_by_kernel_.equal_range(hash_of(symbol));
  for (auto entry = first; entry != end; ++entry) cubins.push_back(entry->second);
  return cubins;
}

std::vector<std::size_t> LoadedModules::possible_cubins(CUmodule handle,
                                                        const std::string& symbol) const {
  std::vector<std::size_t> cubins = cubins_with(symbol);
  const auto known = matches_.find(handle);
  const bool is_matched =
      known != matches_.end() && std::ranges::count(cubins, known->second.cubin) > 0;
  std::erase_if(cubins, [&](std::size_t cubin) {
    if (!is_matched) return matched_cubins_.contains(cubin);
    if (cubin == known->second.cubin) return false;
    const bool may_have_taken_the_handle = known->second.unloadings != unloadings_ &&
                                           cubin > known->second.cubin &&
                                           !matched_cubins_.contains(cubin);
    return !may_have_taken_the_handle;
  });
  return cubins;
}

void LoadedModules::note_kernel(CUmodule handle, const std::string& symbol,
                                std::size_t count_before) {
  std::vector<std::size_t> cubins = cubins_with(symbol);
  std::erase_if(cubins, [&](std::size_t cubin) { return cubin < count_before; });
  if (cubins.empty()) cubins = possible_cubins(handle, symbol);
  if (cubins.size() == 1) match(handle, cubins.front());
}

std::string LoadedModules::read(std::size_t cubin) const {
  std::ostringstream contents;
  contents << std::ifstream{folder_ / std::to_string(cubin), std::ios::binary}.rdbuf();
  return std::move(contents).str();
}

std::string LoadedModules::cubin_of(CUmodule handle, const std::string& symbol) const {
  // Another cubin with the same symbol must not stand in for one that was lost.
  if (!failure_.empty()) throw std::runtime_error{"its code could not be kept: " + failure_};
  const std::vector<std::size_t> cubins = possible_cubins(handle, symbol);
  if (cubins.empty()) {
    throw std::runtime_error{
        "its code was not seen as it was loaded; try a later launch, with --skip"};
  }
  std::string latest = read(cubins.back());
  // A kernel from a header is in every file that launches it, and then any of them serves.
  const std::string code = ElfFile{latest}.code_of(symbol);
  if (std::ranges::all_of(
          cubins, [&](std::size_t each) { return ElfFile{read(each)}.code_of(symbol) == code; }))
    return latest;
  throw std::runtime_error{
      "different kernels of that name were loaded together, and the driver does not tell which "
      "this is; rename one, or set CUDA_MODULE_LOADING=LAZY"};
}

std::vector<std::string> objects_in(std::string_view cubin) {
  const ElfFile elf{cubin};
  std::vector<std::string> names;
  for (const ElfSymbol& symbol : elf.symbols()) {
    if (symbol.is_variable()) names.push_back(symbol.name);
  }
  return names;
}

}  // namespace launchbench::inject
