#include "tune/compile/source_file.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "os/errors.hpp"

namespace launchbench::tune {

SourceFile::SourceFile(fs::path file) : path{std::move(file)} {
  if (path.empty()) throw UsageError{"tune needs a file; see 'launchbench tune --help'"};
  if (path.extension() == ".toml")
    throw UsageError{path.string() + " is a config file; put --config before it"};
  contents = read_file(path, max_source_bytes);
  if (is_cubin()) return;
  if (contents.starts_with("\xEF\xBB\xBF")) contents.erase(0, 3);
  if (contents.starts_with("\xFF\xFE") || contents.starts_with("\xFE\xFF")) {
    throw UsageError{path.string() + " is UTF-16, which no CUDA compiler reads; save it as UTF-8"};
  }
  // NVRTC ends the PTX that it returns with a NUL, and programs save it as it is.
  if (is_ptx() && contents.ends_with('\0')) contents.pop_back();
  if (trim(contents).empty()) throw UsageError{path.string() + " is empty"};
  if (contains(contents, {"\0", 1})) {
    throw UsageError{path.string() + " is a binary file; tune takes CUDA source, .ptx and .cubin"};
  }
}

void SourceFile::refuse(const std::string& errors) const {
  const bool lacks_torch =
      contains(errors, "No such file") &&
      (contains(errors, " torch/") || contains(errors, " ATen/") || contains(errors, " c10/"));
  throw UsageError{fmt::format(
      "{} does not compile:\n{}{}", path.string(), errors,
      lacks_torch
          ? "\nPyTorch's headers are found if this file itself includes one, and the python3 "
            "on PATH has PyTorch. Otherwise give their folders with -I."
          : "")};
}

}  // namespace launchbench::tune
