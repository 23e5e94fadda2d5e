#include "timeline/traces/json_stream.hpp"

#ifdef __SSE2__
#define RAPIDJSON_SSE2
#endif
#include <fmt/format.h>
#include <rapidjson/reader.h>

#include "timeline/traces/mending.hpp"

namespace launchbench::timeline {
namespace {

constexpr std::size_t most_mebibytes_of_a_value = 8;
constexpr std::size_t longest_value = most_mebibytes_of_a_value << 20U;
constexpr std::size_t bytes_read_at_once = std::size_t{1} << 18U;
constexpr int deepest = 64;
// The parser reads this many bytes at once, so it may read a little beyond the end of a text.
constexpr std::size_t bytes_of_padding = 16;

// Numbers stay text, since a time can have more digits than a double holds.
constexpr unsigned parsing = rapidjson::kParseStopWhenDoneFlag |
                             rapidjson::kParseNumbersAsStringsFlag |
                             rapidjson::kParseTrailingCommasFlag;

// NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)
// RapidJSON names the methods.
class Picker : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Picker> {
 public:
  explicit Picker(const Members& members) : members_{members}, target_{members.whole} {
    for (const Members::Wanted* wanted : {&members.own, &members.of_args}) {
      for (const auto& [name, text] : *wanted) text->clear();
    }
    if (target_ != nullptr) target_->clear();
  }

  bool Key(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    const std::string_view key{text, length};
    target_ = nullptr;
    if (depth_ == 1) is_in_args_ = key == "args";
    if (depth_ > (is_in_args_ ? 2 : 1)) return true;
    for (const auto& [name, target] : depth_ == 1 ? members_.own : members_.of_args) {
      if (name.size() == length && name.front() == *text && name == key) target_ = target;
    }
    if (target_ != nullptr) target_->clear();
    return true;
  }
  bool String(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    return add_item({text, length});
  }
  bool StartObject() { return go_deeper(); }
  bool EndObject(rapidjson::SizeType /*members*/) {
    target_ = nullptr;
    --depth_;
    return true;
  }
  bool StartArray() { return add_item("[") && go_deeper(); }
  bool EndArray(rapidjson::SizeType /*items*/) {
    if (target_ != nullptr) *target_ += ']';
    --depth_;
    return true;
  }

 private:
  bool add_item(std::string_view text) {
    if (target_ == nullptr) return true;
    if (!target_->empty() && target_->back() != '[') *target_ += ", ";
    *target_ += text;
    return true;
  }

  bool go_deeper() {
    if (++depth_ > deepest)
      throw UsageError{fmt::format("a value in it is nested over {} deep", deepest)};
    return true;
  }

  const Members& members_;
  std::string* target_;
  int depth_{0};
  bool is_in_args_{false};
};
// NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

// Gives the length of the value at the start of `text`, or nothing if it is no valid JSON.
std::optional<std::size_t> parse(const char* text, const Members& members) {
  thread_local rapidjson::Reader reader;
  rapidjson::StringStream stream{text};
  Picker picker{members};
  if (reader.Parse<parsing>(stream, picker).IsError()) return std::nullopt;
  return stream.Tell();
}

UsageError too_long() {
  return UsageError{fmt::format("it is damaged, or an event in it is over the limit of {} MiB",
                                most_mebibytes_of_a_value)};
}

}  // namespace

JsonStream::JsonStream(TraceFile& file) : file_{file} {
  look_ahead();
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (window_.starts_with(byte_order_mark)) at_ = byte_order_mark.size();
}

// Afterwards the window holds the next value whole, if that is within the limit.
void JsonStream::look_ahead() {
  if (has_the_end_ || window_.size() - at_ >= longest_value) return;
  window_.erase(0, std::exchange(at_, 0));
  while (!has_the_end_ && window_.size() < 4 * longest_value) {
    const std::size_t before = window_.size();
    window_.resize(before + bytes_read_at_once);
    const std::size_t bytes = file_.read(std::span{window_}.subspan(before));
    window_.resize(before + bytes);
    has_the_end_ = bytes < bytes_read_at_once;
  }
  window_.reserve(window_.size() + bytes_of_padding);
}

char JsonStream::peek() {
  look_ahead();
  at_ = std::min(window_.size(), window_.find_first_not_of(" \t\r\n", at_));
  if (at_ == window_.size() && !has_the_end_) throw too_long();
  return window_[at_];
}

bool JsonStream::take(char wanted) {
  const bool is_next = peek() == wanted;
  at_ += is_next ? 1 : 0;
  return is_next;
}

JsonStream::Outcome JsonStream::read(const Members& members) {
  peek();
  look_ahead();
  if (const auto length = parse(&window_[at_], members)) {
    if (*length > longest_value) throw too_long();
    at_ += *length;
    return Outcome::read;
  }
  auto mended = mend_value(std::string_view{window_}.substr(at_, longest_value));
  if (!mended && window_.size() - at_ >= longest_value) throw too_long();
  if (!mended) return Outcome::cut_off;
  at_ += mended->length;
  mended->json.append(bytes_of_padding, '\0');
  return parse(mended->json.c_str(), members) ? Outcome::read : Outcome::passed_over;
}

}  // namespace launchbench::timeline
