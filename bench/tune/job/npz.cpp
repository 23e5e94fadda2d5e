#include "tune/job/npz.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "core/text.hpp"
#include "os/errors.hpp"
#include "os/files.hpp"
#include "os/gzip_file.hpp"
#include "os/raw_reading.hpp"
#include "tune/job/npy.hpp"

namespace launchbench::tune {
namespace {

// The offsets are those of the ZIP specification, sections 4.3 and 4.5.3.
constexpr std::uint32_t see_zip64 = 0xFFFFFFFF;
constexpr std::uint16_t stored = 0;
constexpr std::uint16_t deflated = 8;
constexpr std::size_t max_deflate_ratio = 1032;

struct Member {
  std::string name;
  std::uint16_t method;
  std::uint32_t checksum;
  std::uint64_t bytes;
  std::uint64_t packed_bytes;
  std::uint64_t header;
};

void widen_from_zip64(std::string_view extras, Member& member) {
  for (std::size_t at = 0; at < extras.size(); at += 4U + read_at<std::uint16_t>(extras, at + 2)) {
    if (read_at<std::uint16_t>(extras, at) != 1) continue;
    std::size_t next = at + 4;
    for (std::uint64_t* field : {&member.bytes, &member.packed_bytes, &member.header}) {
      if (*field != see_zip64) continue;
      *field = read_at<std::uint64_t>(extras, next);
      next += sizeof(std::uint64_t);
    }
  }
}

std::vector<Member> members_of(std::string_view archive) {
  const std::size_t end = archive.rfind("PK\5\6");
  std::uint64_t at = read_at<std::uint32_t>(archive.substr(slice(archive, 0, end).size()), 16);
  if (at == see_zip64) {
    const auto zip64_end = read_at<std::uint64_t>(archive, end - 12);
    at = read_at<std::uint64_t>(slice(archive, zip64_end, 56), 48);
  }
  std::vector<Member> members;
  while (slice(archive, at, 4) == "PK\1\2") {
    const auto field16 = [&](std::size_t offset) {
      return read_at<std::uint16_t>(archive, at + offset);
    };
    const auto field32 = [&](std::size_t offset) {
      return read_at<std::uint32_t>(archive, at + offset);
    };
    std::string_view name = slice(archive, at + 46, field16(28));
    if (name.ends_with(".npy")) name.remove_suffix(4);
    members.push_back(
        {std::string{name}, field16(10), field32(16), field32(24), field32(20), field32(42)});
    widen_from_zip64(slice(archive, at + 46 + field16(28), field16(30)), members.back());
    at += 46U + field16(28) + field16(30) + field16(32);
  }
  return members;
}

// A deflated member is a gzip file without its header.
std::string inflated(std::string_view packed, std::size_t bytes) {
  if (bytes / max_deflate_ratio > packed.size()) throw UsageError{"it is damaged"};
  const TemporaryFolder scratch;
  const fs::path path = scratch.path() / "member.gz";
  write_file(path, [&](std::ostream& out) {
    out << std::string_view{"\x1F\x8B\x08\0\0\0\0\0\0\0", 10} << packed;
  });
  std::string contents(bytes, '\0');
  GzipFile{path}.read(contents);  // The checksum shows a failure.
  return contents;
}

std::string contents_of(const Member& member, std::string_view archive) {
  if (member.bytes > max_npy_bytes)
    throw UsageError{fmt::format("its array is over the limit of {} bytes", max_npy_bytes)};
  if (member.method != stored && member.method != deflated) {
    throw UsageError{"it is compressed in a way that NumPy does not write"};
  }
  const std::string_view header = slice(archive, member.header, 30);
  const std::uint64_t start = member.header + header.size() + read_at<std::uint16_t>(header, 26) +
                              read_at<std::uint16_t>(header, 28);
  const std::string_view packed = slice(archive, start, member.packed_bytes);
  std::string contents =
      member.method == stored ? std::string{packed} : inflated(packed, member.bytes);
  if (crc32_of(contents) != member.checksum) {
    throw UsageError{"it is damaged: the checksum is wrong"};
  }
  return contents;
}

}  // namespace

std::string array_in_npz(std::string_view archive, const std::string& name) {
  const auto members = members_of(archive);
  if (name.empty() && members.size() == 1) return contents_of(members.front(), archive);
  if (const auto named = std::ranges::find(members, name, &Member::name); named != members.end()) {
    return contents_of(*named, archive);
  }
  std::vector<std::string> names(members.size());
  std::ranges::transform(members, names.begin(), &Member::name);
  throw UsageError{fmt::format("name one of the archive's arrays, as FILE.npz:NAME; it has: {}",
                               names.empty() ? "none" : shorten(join(names), 300))};
}

}  // namespace launchbench::tune
