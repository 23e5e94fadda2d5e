#include "tune/job/data_files.hpp"

#include <fmt/format.h>

#include "core/digest.hpp"
#include "core/text.hpp"
#include "os/errors.hpp"
#include "tune/job/npy.hpp"

namespace launchbench::tune {

DataFiles::Converted DataFiles::convert(const std::string& name, bool from_config, Scalar scalar) {
  constexpr std::string_view archive_suffix = ".npz";
  const auto suffix = name.rfind(".npz:");
  const auto path_end = suffix == std::string::npos ? name.size() : suffix + archive_suffix.size();
  const std::string array = name.substr(std::min(path_end + 1, name.size()));
  const fs::path written = name.substr(0, path_end);
  const fs::path path = from_config ? config_folder_ / written : written;
  std::string file = read_file(path, max_npy_bytes);
  try {
    const bool is_archive = is_npz(file);
    if (is_archive) file = array_in_npz(path, array);
    const Bytes decoded = decode_npy(file, scalar);
    // The digest also tells a resumed run whether the values have changed.
    Fill fill{.kind = Fill::Kind::file, .digest = digest_of(decoded)};
    if (!is_archive && fs::is_regular_file(path) && file.ends_with(decoded)) {
      fill.file = fs::canonical(path);
      fill.offset = file.size() - decoded.size();
    } else {
      fill.file = scratch_ / fill.digest;
      write_file(fill.file, decoded);
    }
    return {fill, decoded.size() / size_of(scalar)};
  } catch (const UsageError& error) {
    throw UsageError{fmt::format("cannot use {}: {}", name, error.what())};
  }
}

Fill DataFiles::fill_from(const FillText& source, const Scope& scope, Scalar scalar,
                          std::size_t count) {
  std::string name = source.file;
  for (const auto& [axis, value] : scope) name = replace_all(name, "{" + axis + "}", value);
  Converted& converted = converted_[{name, source.from_config, scalar}];
  if (converted.fill.file.empty()) converted = convert(name, source.from_config, scalar);
  if (converted.count != count) {
    throw UsageError{fmt::format("{} holds {}, where {} are needed", name,
                                 counted(converted.count, "value"), count)};
  }
  return converted.fill;
}

}  // namespace launchbench::tune
