// Reads the tables of an SQLite file that is not trusted.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "os/files.hpp"

namespace launchbench::timeline {

class Database {
 public:
  /// The values of one row, by the position of their column among those that were asked for.
  class Row {
   public:
    explicit Row(void* statement) : statement_{statement} {}
    [[nodiscard]] bool has(int column) const;
    [[nodiscard]] std::int64_t number(int column) const;
    [[nodiscard]] std::string_view text(int column) const;

   private:
    void* statement_;
  };
  using Visit = std::function<void(const Row&)>;

  /// It is never written to. Throws UsageError.
  explicit Database(const fs::path& path);

  [[nodiscard]] bool has_table(const std::string& table);
  /// A missing table has no rows, and a missing column no values. Views and computed columns
  /// count as missing, since they would run the file's own SQL.
  void for_each_row(const std::string& table, const std::vector<std::string>& columns,
                    const Visit& visit);
  /// Whether any reading has stopped early.
  [[nodiscard]] bool is_damaged() const { return is_damaged_; }

 private:
  void run(const std::string& sql, const Visit& visit);

  std::unique_ptr<void, int (*)(void*)> connection_;
  bool is_damaged_{false};
};

}  // namespace launchbench::timeline
