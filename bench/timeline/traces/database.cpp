#include "timeline/traces/database.hpp"

#include <fmt/format.h>

#include <set>

#include "core/text.hpp"
#include "os/errors.hpp"
#include "os/shared_library.hpp"

namespace launchbench::timeline {
namespace {

// Opened at run time, so that nobody needs it to build against launchbench.
struct Sqlite {
  static constexpr int read_only = 0x1;
  static constexpr int name_is_a_uri = 0x40;
  static constexpr int one_thread = 0x8000;
  static constexpr int limit_on_length = 0;
  static constexpr int null = 5;
  static constexpr int has_a_row = 100;
  static constexpr int done = 101;

  SharedLibrary library{{"libsqlite3.so.0"}};

  template <class Function>
  using Pointer = Function*;
#define LB_SQLITE(name, Function) \
  Pointer<Function> name = library.symbol<Function>("sqlite3_" #name)
  LB_SQLITE(open_v2, int(const char*, void**, int, const char*));
  LB_SQLITE(close, int(void*));
  LB_SQLITE(errmsg, const char*(void*));
  LB_SQLITE(limit, int(void*, int, int));
  LB_SQLITE(prepare_v2, int(void*, const char*, int, void**, const char**));
  LB_SQLITE(step, int(void*));
  LB_SQLITE(finalize, int(void*));
  LB_SQLITE(column_type, int(void*, int));
  LB_SQLITE(column_int64, std::int64_t(void*, int));
  LB_SQLITE(column_text, const char*(void*, int));
#undef LB_SQLITE
};

const Sqlite& sqlite() {
  try {
    static const Sqlite functions;
    return functions;
  } catch (const LibraryError& missing) {
    throw UsageError{fmt::format("reading it needs SQLite ({})", missing.what())};
  }
}

constexpr int most_bytes_of_a_value = 1 << 24;

// As "immutable", a file gets no lock and no journal beside it.
std::string uri_of(const fs::path& path) {
  std::string uri = "file://";
  for (const char each : fs::absolute(path).string())
    uri += each == '/' ? "/" : fmt::format("%{:02x}", static_cast<unsigned char>(each));
  return uri + "?immutable=1";
}

}  // namespace

bool Database::Row::has(int column) const {
  return sqlite().column_type(statement_, column) != Sqlite::null;
}

std::int64_t Database::Row::number(int column) const {
  return sqlite().column_int64(statement_, column);
}

std::string_view Database::Row::text(int column) const {
  const char* const text = sqlite().column_text(statement_, column);
  return text == nullptr ? "" : text;
}

Database::Database(const fs::path& path) : connection_{nullptr, sqlite().close} {
  void* connection = nullptr;
  const int error =
      sqlite().open_v2(uri_of(path).c_str(), &connection,
                       Sqlite::read_only | Sqlite::name_is_a_uri | Sqlite::one_thread, nullptr);
  connection_.reset(connection);
  if (error != 0) throw UsageError{sqlite().errmsg(connection)};
  sqlite().limit(connection, Sqlite::limit_on_length, most_bytes_of_a_value);
  const auto ignore = [](const Row& /*row*/) {};
  run("PRAGMA trusted_schema = OFF", ignore);
  run("PRAGMA cell_size_check = ON", ignore);
  run("SELECT 1 FROM sqlite_master LIMIT 1", ignore);
  // Only with this does SQLite read a file that is shorter than its header says.
  if (is_damaged_) run("PRAGMA writable_schema = ON", ignore);
}

void Database::run(const std::string& sql, const Visit& visit) {
  void* prepared = nullptr;
  int outcome = sqlite().prepare_v2(connection_.get(), sql.c_str(), -1, &prepared, nullptr);
  const std::unique_ptr<void, int (*)(void*)> statement{prepared, sqlite().finalize};
  if (outcome == 0) {
    while ((outcome = sqlite().step(prepared)) == Sqlite::has_a_row) visit(Row{prepared});
  }
  is_damaged_ |= outcome != Sqlite::done;
}

bool Database::has_table(const std::string& table) {
  bool is_there = false;
  run(fmt::format("SELECT 1 FROM sqlite_master WHERE name = '{}' AND sql LIKE 'CREATE TABLE%'",
                  table),
      [&](const Row& /*row*/) { is_there = true; });
  return is_there;
}

void Database::for_each_row(const std::string& table, const std::vector<std::string>& columns,
                            const Visit& visit) {
  if (!has_table(table)) return;
  std::set<std::string, std::less<>> stored;
  run(fmt::format("PRAGMA table_info({})", table),
      [&](const Row& row) { stored.emplace(row.text(1)); });
  std::vector<std::string> selected;
  selected.reserve(columns.size());
  for (const std::string& column : columns)
    selected.push_back(stored.contains(column) ? '"' + column + '"' : "NULL");
  run(fmt::format("SELECT {} FROM {} NOT INDEXED", join(selected), table), visit);
}

}  // namespace launchbench::timeline
