#include "inject/output_file.hpp"

#include <sys/resource.h>

#include <cerrno>
#include <system_error>

namespace launchbench::inject {

// With "e", a program that is started meanwhile does not inherit it.
OutputFile::OutputFile(fs::path path)
    : path_{std::move(path)}, file_{std::fopen(path_.c_str(), "ae"), std::fclose} {
  if (file_ == nullptr) fail(errno);
  // A forked child would write what is buffered once more.
  std::setvbuf(file_.get(), nullptr, _IONBF, 0);
  size_ = fs::file_size(path_);
}

void OutputFile::append(std::string_view bytes) {
  size_ += bytes.size();
  // Writing past this limit would end the program by a signal.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size_ > limit.rlim_cur) fail(EFBIG);
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) fail(errno);
}

void OutputFile::fail(int error) const {
  throw std::system_error{error, std::generic_category(),
                          "cannot write " + path_.filename().string()};
}

bool create_file(const fs::path& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{std::fopen(path.c_str(), "wxe"),
                                                             std::fclose};
  if (file != nullptr || errno == EEXIST) return file != nullptr;
  throw std::system_error{errno, std::generic_category(), "cannot write " + path.string()};
}

void replace_file(const fs::path& path, std::string_view bytes) {
  const fs::path unfinished = path.string() + ".part";
  try {
    OutputFile{unfinished}.append(bytes);
    fs::rename(unfinished, path);
  } catch (const std::exception&) {
    std::error_code ignored;
    fs::remove(unfinished, ignored);
    throw;
  }
}

}  // namespace launchbench::inject
