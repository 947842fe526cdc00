#include "io/reading.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <zip.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "base/error.hpp"
#include "support/bits.hpp"

namespace sumscope::test {
namespace {

namespace fs = std::filesystem;

void append(std::vector<double>& all, values chunk) {
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(chunk.data) % size_of(chunk.type), 0U);
  for (std::uint64_t i = 0; i < chunk.count; ++i) all.push_back(chunk[i]);
}

std::string notes_of(const io::input& source) {
  std::string all;
  for (const std::string& note : source.notes()) all += note + '\n';
  return all;
}

struct temporary_folder {
  fs::path path = fs::path(testing::TempDir()) / fmt::format("sumscope-io-{}", getpid());
  ~temporary_folder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
};

}  // namespace

const read_array& reading::operator[](std::string_view name) const {
  for (const read_array& candidate : arrays) {
    if (candidate.info.name == name) return candidate;
  }
  throw std::out_of_range(fmt::format("no array {}", name));
}

io::request asking(std::string path, std::string declared_type, std::vector<std::string> select,
                   std::optional<dtype> convert) {
  io::request wanted;
  wanted.path = std::move(path);
  wanted.declared_type = std::move(declared_type);
  wanted.select = std::move(select);
  wanted.convert = convert;
  return wanted;
}

reading load(const io::request& wanted) {
  std::vector<io::array> kept;
  reading result;
  {
    const auto source = io::open(wanted);
    source->load_each([&](io::array next) { kept.push_back(std::move(next)); });
    result.notes = notes_of(*source);
  }
  // The values are read only now, since they must outlive their input.
  for (const io::array& each : kept) {
    EXPECT_EQ(each.data.type, each.info.type);
    EXPECT_EQ(each.data.count, each.info.count);
    result.arrays.push_back({each.info, {}});
    append(result.arrays.back().data, each.data);
  }
  return result;
}

reading stream(const io::request& wanted) {
  const auto source = io::open(wanted);
  std::map<std::size_t, std::vector<double>> data;
  const auto found = source->stream([&](std::size_t i, values chunk) { append(data[i], chunk); });
  reading result{{}, notes_of(*source)};
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i]) result.arrays.push_back({*found[i], std::move(data[i])});
  }
  return result;
}

reading read_both_ways(const io::request& wanted) {
  reading loaded = load(wanted);
  const reading streamed = stream(wanted);
  EXPECT_EQ(loaded.notes, streamed.notes);
  EXPECT_EQ(loaded.arrays.size(), streamed.arrays.size());
  const auto fields = [](const io::description& d) {
    return std::tie(d.name, d.type, d.source_type, d.shape, d.count, d.rounded, d.source_sum);
  };
  for (std::size_t i = 0; i < loaded.arrays.size(); ++i) {
    EXPECT_TRUE(fields(loaded.arrays[i].info) == fields(streamed.arrays.at(i).info)) << i;
    EXPECT_TRUE(same_values(streamed.arrays.at(i).data, loaded.arrays[i].data)) << i;
  }
  return loaded;
}

testing::AssertionResult contains(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << '"' << text << "\" lacks \"" << part << '"';
}

testing::AssertionResult throws(const std::function<void()>& attempt, std::string_view part) {
  try {
    attempt();
  } catch (const error& thrown) {
    return contains(thrown.what(), part);
  }
  return testing::AssertionFailure() << "no error, where one with \"" << part << "\" was due";
}

testing::AssertionResult refused(const io::request& wanted, std::string_view part) {
  testing::AssertionResult loading = throws([&] { load(wanted); }, part);
  return loading ? throws([&] { stream(wanted); }, part) : loading;
}

testing::AssertionResult same_values(const std::vector<double>& actual,
                                     const std::vector<double>& expected) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " values, not " << expected.size();
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (bits_of(actual[i]) != bits_of(expected[i])) {
      return same_bits(actual[i], expected[i]) << " at " << i;
    }
  }
  return testing::AssertionSuccess();
}

std::string sample(std::string_view name) { return SAMPLES + std::string(name); }

std::string contents_of(const std::string& path) {
  std::ostringstream all;
  all << std::ifstream(path, std::ios::binary).rdbuf();
  return all.str();
}

std::string saved(std::string_view name, std::string_view bytes) {
  static const temporary_folder folder;
  const fs::path path = folder.path / name;
  fs::create_directories(path.parent_path());
  fs::remove(path);
  std::ofstream(path, std::ios::binary) << bytes;
  return path.string();
}

std::string npy_with_header(std::string header, std::string_view data) {
  header.append(63 - (10 + header.size()) % 64, ' ') += '\n';
  return std::string("\x93NUMPY\x01\0", 8) +
         bytes_of<std::uint16_t>({static_cast<std::uint16_t>(header.size())}) + header +
         std::string(data);
}

std::string npy(std::string_view descr, std::string_view shape, std::string_view data,
                bool fortran_order) {
  return npy_with_header(fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}",
                                     descr, fortran_order ? "True" : "False", shape),
                         data);
}

std::string safetensors(std::string_view header, std::string_view data) {
  return bytes_of<std::uint64_t>({header.size()}) + std::string(header) + std::string(data);
}

std::string zipped(const std::vector<std::pair<std::string, std::string>>& members, bool deflate) {
  const std::string path = saved("under_construction.zip", "");
  zip_t* archive = zip_open(path.c_str(), ZIP_TRUNCATE, nullptr);
  for (const auto& [name, bytes] : members) {
    const zip_int64_t index = zip_file_add(
        archive, name.c_str(), zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
    zip_set_file_compression(archive, index, deflate ? ZIP_CM_DEFLATE : ZIP_CM_STORE, 1);
  }
  EXPECT_EQ(zip_close(archive), 0);
  return contents_of(path);
}

piped_input::piped_input(std::string bytes) : saved_(dup(STDIN_FILENO)) {
  std::signal(SIGPIPE, SIG_IGN);
  int ends[2] = {};
  EXPECT_EQ(pipe(ends), 0);
  dup2(ends[0], STDIN_FILENO);
  close(ends[0]);
  writer_ = std::thread([bytes = std::move(bytes), out = ends[1]] {
    // An odd size, so that reads end in the middle of elements.
    for (std::string_view rest = bytes; !rest.empty();) {
      const ssize_t put = write(out, rest.data(), std::min<std::size_t>(rest.size(), 30011));
      if (put < 0) break;
      rest.remove_prefix(static_cast<std::size_t>(put));
    }
    close(out);
  });
}

piped_input::~piped_input() {
  dup2(saved_, STDIN_FILENO);
  close(saved_);
  writer_.join();
}

}  // namespace sumscope::test
