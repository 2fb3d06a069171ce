// Saves the first launches of each kernel of the program that we are loaded into. Whatever goes wrong with saving is
// noted, and the program goes on.
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "capture/request.h"
#include "capture/saver.h"
#include "hook/intercept.h"
#include "hook/modules.h"
#include "record/protocol.h"
#include "support/error.h"
#include "support/file.h"
#include "support/text.h"

namespace warpsmith::record {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) fail("{} is not set", name);
  return value;
}

void append(const char* file, const std::string& line) {
  const std::string path = variable(kFolderVariable) + file;
  if (!append_line(path, line)) fail("cannot add to '{}'", path);
}

// What this process has saved or missed so far. Like the hook's other tables, it is never freed.
struct History {
  std::mutex mutex;
  std::map<std::string, std::set<std::array<launch::Dim3, 2>>> shapes;  // by module and kernel
  std::set<std::string> missed;

  static History& get() {
    static auto* const only = new History;
    return *only;
  }
};

// Nothing, if the kernel has been saved often enough or with this shape.
std::optional<capture::Saver> begin_saving(const capture::Request& request, const std::string& name) {
  const std::string digest = hook::digest_of_kernel(request.kernel);
  if (digest.empty()) fail("it was not compiled from PTX in this run");
  auto& shapes = History::get().shapes[digest + name];
  const std::array shape{request.shape.grid, request.shape.block};
  if (shapes.contains(shape) || shapes.size() >= std::stoull(variable(kLaunchesVariable))) return std::nullopt;
  if (request.goes_into_graph()) fail("it went into a CUDA graph");
  shapes.insert(shape);

  const std::string folder = variable(kFolderVariable);
  const std::string stem = fmt::format("{}{}/{}", folder, capture::kModules, digest);
  if (access((stem + ".ptx").c_str(), R_OK) != 0) fail("it was compiled before this run");
  const std::string flags = read_file(stem + ".flags");
  const std::vector<std::string_view> words = split(flags, "\n");
  return capture::Saver(folder, request.read(), stem + ".ptx", {words.begin(), words.end()},
                        std::stoull(variable(kBytesVariable)));
}

void note_missed(const std::string& name, std::string_view why) noexcept try {
  const std::string line = fmt::format("{}\t{}\n", name, why);
  if (History::get().missed.insert(line).second) append(kMissed, line);
} catch (const std::exception& error) {
  hook::detail::complain(error);
}

int record(const capture::Request& request) {
  // Held until the results are saved, so that no other thread's launch gets between.
  std::unique_lock lock(History::get().mutex);
  std::string name;
  std::optional<int> status;
  try {
    name = request.name();
    std::optional<capture::Saver> saver = name.empty() ? std::nullopt : begin_saving(request, name);
    if (saver && (status = request.as_asked()) == 0) append(kCaptured, saver->finish());
  } catch (const std::exception& error) {
    note_missed(name, error.what());
  }
  lock.unlock();
  return status ? *status : request.as_asked();
}

}  // namespace
}  // namespace warpsmith::record

int warpsmith::capture::on_launch(const Request& request) { return record::record(request); }
