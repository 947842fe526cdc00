// The readers of files.
#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <utility>

#include "base/number_text.hpp"
#include "compare/measure.hpp"
#include "drift/images.hpp"
#include "fuzz/reading.hpp"
#include "fuzz/target.hpp"
#include "io/binary/pytorch.hpp"
#include "study/results_file.hpp"
#include "study/trace.hpp"

namespace sumscope::fuzz {
namespace {

using namespace std::string_literals;

void read_as(io::file_format format, std::string_view input) {
  impatience monitor;
  read_every_way(io::read_records(file_of(input), format, monitor));
}

void fuzz_npy(std::string_view input) {
  read_as(io::file_format::npy, input);
  const auto from = [&](bool pipe) {
    return streamed(*io::open_catalogue(
        io::read_records(file_of(input, pipe), io::file_format::npy, progress::none()), {},
        progress::none()));
  };
  require(from(true) == from(false), "a pipe reads as a file does");
}

/// The input is the header alone, so that its length stays right, and zeros follow.
void fuzz_npy_header(std::string_view input) {
  const auto length = static_cast<std::uint32_t>(input.size());
  std::string bytes = length % 2 == 0 ? "\x93NUMPY\2\0"s : "\x93NUMPY\3\0"s;
  bytes.append(reinterpret_cast<const char*>(&length), sizeof length).append(input);
  bytes.append(1024, '\0');
  read_as(io::file_format::npy, bytes);
}

void fuzz_safetensors(std::string_view input) {
  read_every_way(io::read_safetensors(file_of(input), progress::none()));
}

void fuzz_netcdf(std::string_view input) {
  impatience monitor;
  read_every_way(io::read_classic_netcdf(io::region::borrowed(input), "x", monitor));
}

/// The index alone, since its shards are for the HDF5 library.
void fuzz_keras_index(std::string_view input) {
  io::request wanted;
  wanted.path = saved("x.weights.json", input);
  io::read_keras_index(file_of(input), wanted, progress::none());
}

void fuzz_zip(std::string_view input) { read_as(io::file_format::zip, input); }

void fuzz_legacy_pytorch(std::string_view input) {
  read_as(io::file_format::legacy_pytorch, input);
}

/// Without the archive around it, whose checksum would stop nearly every change.
void fuzz_pickle(std::string_view input) {
  impatience monitor;
  const std::string storage(96, '\x3c');
  const io::storage_shelf shelf{
      [&](std::string_view /*key*/) { return io::byte_source::of(io::region::borrowed(storage)); },
      input.size() % 2 == 0};
  io::allowance room("x", input.size());
  room.spend(io::limits::listing.base - io::limits::mebibyte);
  const io::file source = file_of(input);
  io::region rest = *source.mapped;
  io::catalogue found =
      io::catalogue_pickle({source, room, monitor}, io::pickle(rest, room, monitor), shelf);
  io::limit_expansion(found, storage.size());
  read_every_way(std::move(found));
}

void read_path(const io::request& wanted) {
  impatience monitor;
  auto opened = io::open_any(wanted, monitor);
  if (auto* found = std::get_if<io::catalogue>(&opened)) return read_every_way(std::move(*found));
  loaded(*std::get<std::unique_ptr<io::input>>(opened));
}

void fuzz_index(std::string_view input) {
  static const bool has_shards = [] {
    for (const char* name : {"model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors",
                             "views.pt", "legacy.pt"}) {
      saved(name, contents_of("tests/io/samples/"s + name));
    }
    return true;
  }();
  io::request wanted;
  wanted.path = saved("x.index.json", input);
  if (has_shards) read_path(wanted);
}

void fuzz_distributed(std::string_view input) {
  static const bool has_shards = [] {
    for (const char* name : {"__0_0.distcp", "__1_0.distcp"}) {
      saved(name, contents_of("tests/io/samples/distributed/"s + name));
    }
    return true;
  }();
  io::request wanted;
  wanted.path = saved(".metadata", input);
  if (has_shards) read_path(wanted);
}

/// The first byte chooses the name and the type.
void fuzz_detection(std::string_view input) {
  constexpr const char* names[] = {"x", "x.bin", "x.csv", "x.f32", "x.npy", "x.npz", "x.pt"};
  io::request wanted;
  if (input.empty()) return;
  const auto choice = static_cast<unsigned char>(input[0]);
  wanted.path = saved(names[choice % std::size(names)], input.substr(1));
  if (choice >= 128) wanted.declared_type = choice % 2 == 0 ? "f4e2m1" : "f128";
  read_path(wanted);
}

std::unique_ptr<io::input> open_as_text(std::string_view text, const io::request& wanted) {
  return io::open_text(file_of(text).read, text.size(), wanted, progress::none());
}

/// After a first byte of 2, the next four choose options.
io::request take_options(std::string_view& input) {
  io::request wanted;
  if (input.size() < 5 || input[0] != '\2') return wanted;
  std::uint32_t choices = 0;
  input.copy(reinterpret_cast<char*>(&choices), sizeof choices, 1);
  input.remove_prefix(5);
  const auto choose = [&](std::initializer_list<const char*> words) {
    return words.begin()[std::exchange(choices, choices / words.size()) % words.size()];
  };
  wanted.declared_type = choose({"", "f32", "f16", "bf16"});
  wanted.delimiter = choose({"", "", ",", ";", "tab", "space", "none", "|"});
  wanted.decimal = choose({"", "", "point", "comma"});
  wanted.thousands = choose({"", "", "", "point", "comma", "space", "'", "none"});
  if (const std::string name = choose({"", "", "", "", "1", "2", "a", "*"}); !name.empty()) {
    wanted.select = {name};
  }
  if (const std::string header = choose({"", "", "yes", "no"}); !header.empty()) {
    wanted.header = header == "yes";
  }
  wanted.skip = *choose({"0", "0", "1", "2"}) - '0';
  wanted.totals = choose({"", "", "", "keep", "drop", "3"});
  wanted.comment = choose({"", "", "#", "none"});
  wanted.encoding = choose({"", "", "", "latin1"});
  if (*choose({"0", "0", "1"}) == '1') wanted.missing = {"-999", "x"};
  wanted.as_matrix = *choose({"0", "1"}) == '1';
  wanted.sum_as_typed = choices % 2 != 0;
  return wanted;
}

void fuzz_text(std::string_view input) {
  io::request wanted = take_options(input);
  const std::string plain = loaded(*open_as_text(input, wanted));
  const auto is_ascii = [](char c) { return c != 0 && c != '\r' && (c & 0x80) == 0; };
  std::string other;
  if (std::ranges::all_of(input, is_ascii)) {
    wanted.encoding = "utf-16";
    other = "\xff\xfe";
    for (const char c : input) other += c == '\n' ? "\r\0\n\0"s : std::string{c, '\0'};
  }
  try {
    require(streamed(*open_as_text(other.empty() ? input : other, wanted)) == plain,
            "loading equals streaming, in UTF-16 with CRLF too");
  } catch (const error& refusal) {
    require(false, refusal.what());
  }
}

/// One cell, in each type, against the exact sum as typed and against the C library.
void fuzz_number(std::string_view input) {
  const std::string cell(input.substr(0, input.find_first_of("\r\n")));
  io::request wanted;
  wanted.delimiter = "none";
  wanted.header = false;
  wanted.sum_as_typed = true;
  wanted.declared_type = name_of(static_cast<dtype>(input.size() % 4));
  // The short path needs text after the number.
  const std::string text = cell + std::string(32, '\n');
  const auto source = open_as_text(text, wanted);
  source->load_each([&](const io::array& a) {
    if (a.data.count != 1 || !std::isfinite(a.data[0])) return;
    require(!source->notes().empty() || a.info.source_sum->round_to(a.data.type) == a.data[0],
            "a value is its digits, rounded once");
    char* end = nullptr;
    const double expected = a.data.type == dtype::f32 ? std::strtof(cell.c_str(), &end)
                                                      : std::strtod(cell.c_str(), &end);
    if (end != cell.c_str() + cell.size() || size_of(a.data.type) == 2) return;
    require(bits_of(expected) == bits_of(a.data[0]), "a value is what strtod reads");
  });
}

void fuzz_results(std::string_view input) {
  const study::results_file found = study::parse_results(input, "x");
  require_printable(found.cpu + found.gpu);
  for (const study::recorded_row& row : found.rows) {
    require_printable(row.kernel + row.input + row.op + row.truth);
    if (!row.time) continue;
    require(row.time->ns > 0 && std::isfinite(row.time->ns + row.time->noise), "a time is one");
  }
}

void fuzz_tree(std::string_view input) {
  const study::tree_file tree = study::read_tree_file(saved("tree.json", input));
  require_printable(tree.label);
  std::vector<std::uint64_t> terms_below(tree.count, 1);
  for (const auto& [left, right] : tree.additions) {
    const std::uint64_t first = std::exchange(terms_below.at(left), 0);
    terms_below.push_back(first + std::exchange(terms_below.at(right), 0));
  }
  require(tree.count == 0 || terms_below.back() == tree.count, "the root adds every term once");
}

/// Two files, with the byte 1 between them.
void fuzz_plain_files(std::string_view input) {
  const std::string_view a = input.substr(0, input.find('\1'));
  const std::string_view b = input.substr(std::min(a.size() + 1, input.size()));
  const std::string x = saved("a.log", a);
  const std::string y = saved("b.log", b);
  progress& monitor = progress::none();
  require(compare::same_bytes(x, y, monitor) == (a == b), "equal bytes are seen");
  require(compare::measure_plain_files(x, y, monitor).values.empty() == (a == b),
          "any change shows");
  const io::region first = io::region::borrowed(a);
  const io::region second = io::region::borrowed(b);
  require(compare::first_differing_line(first, second, monitor).has_value() ==
              compare::first_differing_line(second, first, monitor).has_value(),
          "differing is mutual");
  const auto agree = [](const std::string& one, const std::string& other) {
    return compare::diff(compare::checkpoint_source::at(one), compare::checkpoint_source::at(other))
               .judged == compare::verdict::identical;
  };
  require(agree(x, y) == agree(y, x), "being identical is mutual, in tables too");
}

void fuzz_images(std::string_view input) {
  drift::drift_question asked;
  asked.path = saved("images.safetensors", input);
  const drift::labelled_images found = drift::read_images(asked, progress::none());
  for (const drift::image_set* set : {&found.training, &found.held_out}) {
    require(set->count() != 0 && set->pixels.size() == set->count() * found.size(), "whole images");
    for (const float pixel : set->pixels) require(pixel >= 0 && pixel <= 1, "pixels are scaled");
    for (const std::uint32_t c : set->classes) require(c < found.labels.size(), "a class is known");
  }
}

std::string images_seed(std::string_view type, std::size_t size, bool with_test) {
  std::string header;
  std::string data;
  const auto add = [&](std::string_view name, std::string_view stored, std::string_view shape,
                       std::size_t bytes) {
    header += fmt::format(R"({}"{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})",
                          header.empty() ? '{' : ',', name, stored, shape, data.size(),
                          data.size() + bytes);
    for (std::size_t i = 0; i < bytes; ++i) data += static_cast<char>(i % 3);
  };
  add("x", type, "10,2,2", 40 * size);
  add("y", "U8", "10", 10);
  if (with_test) add("x_test", type, "2,4", 8 * size);
  if (with_test) add("y_test", "I8", "2", 2);
  const std::uint64_t length = header.size() + 1;
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + '}' + data;
}

std::vector<std::string> archive_seeds() {
  std::vector<std::string> seeds = samples({".npz", "views.pt", "traced.pt"});
  seeds.push_back(contents_of("tests/io/samples/distributed/__1_0.distcp"));
  return seeds;
}

std::vector<std::string> pickle_seeds() {
  const std::string view =
      "((Vstorage\nctorch\nFloatStorage\nV0\nVcpu\nI24\ntQK\1(K\2K\3t(K\1K\2t\x89}";
  const std::string rebuild = "ctorch._utils\n_rebuild_";
  const std::string tensor = rebuild + "tensor_v2\n" + view + "tR";
  const std::string type = "cnumpy\ndtype\n(Vf4\n\x89\x88tR(K\3V<\nNtb";
  const std::string legacy = contents_of("tests/io/samples/legacy.pt");
  return {contents_of("tests/io/samples/arrays.pkl"),
          contents_of("tests/io/samples/quantised.pkl"),
          contents_of("tests/io/samples/linear.pdparams"),
          contents_of("tests/io/samples/nested.pdparams"),
          legacy.substr(legacy.rfind("\x80\2", legacy.find("torch._utils"))),
          "}(Va\n" + tensor +
              "\x94Vb\n](h\0G?\360\0\0\0\0\0\0\x8a\x09"
              "123456789eVs\n\x8f(K\1\x90u."s,
          rebuild + "tensor_v3\n" + view + "ctorch\nfloat4_e2m1fn_x2\ntR" + tensor + "\x86.",
          rebuild + "tensor_v2\n" + view + "}Vneg\n\x88stR.",
          rebuild + "qtensor\n" + view.substr(0, view.size() - 2) + "(NG?\360\0\0\0\0\0\0K\1ttR."s,
          rebuild + "sparse_tensor\n(N(" + tensor + "2(K\2tttR.",
          "ctorch._tensor\n_rebuild_from_type_v2\n(" + rebuild + "tensor_v2\nN" + view + "tNtR.",
          "cm\nNet\n)\x81}(V_parameters\n}Vw\n" + rebuild + "parameter\n(" + tensor +
              "tRsV_modules\nccollections\nOrderedDict\n)RV_non_persistent_buffers_set\n\x8fub.",
          "cnumpy.core.multiarray\n_reconstruct\n)R(K\1(K\1K\2t" + type +
              "\x88"
              "C\x08"
              "12345678tb.",
          "cnumpy.core.multiarray\nscalar\n(" + type + "c_codecs\nencode\n(V1234\ntRtR."};
}

}  // namespace

std::vector<target> file_targets() {
  const std::vector<std::string> texts = {
      "1.5\n-2e3\nnan\n0x1.8p1\n",
      "Report 2024\n\nname,a,\"b \"\"x\"\"\"\nx,1.5,\"1,234.5\"\ny,NA,2\nTotal,1.5,1\n(2 rows)\n",
      "sep=;\nWert;Preis\n1,5;1.234,5 \u20ac\n(2,5);3,25 \u20ac\n",
      "# x y\n1 2 # note\n3\t4\n\n5 6\nmean 3 4\n",
      "| a | b |\n|---|---|\n| 1 | 2% |\n| 3 | 4% |\n",
      "country,2019,2020\nA,1.5,2.5\nB,3.5,\n",
      "x = np.array([[1., 2.], [3., '4']], dtype=float32)",
      "{1.5f, 2.0f}",
      "1, 2, 3,\n4, 5",
      "1 2 3 1e-400 \uff11\u2212",
      "\2\152\022\064\126a,b\n1,2\n3\n",
      "\377\3761\0\r\0\n\0002\0"s,
      "k,v\nTotal,12\nE,1\nE,2\nE Total,3\n#W,4\nW,5\nW Total,9\nMean,3\n",
      ",0,1\n0,1.5,2.5\n1,3.5,4.5\n,5,7\n",
      "     a    b\n0  1.5  ...\n1  2 \u00b1 1\n",
      "[1] 1 2\n[3] 3\n"};
  return {
      {"npy", fuzz_npy, samples({".npy"})},
      {"npy_header",
       fuzz_npy_header,
       {"{'descr': '>f8', 'fortran_order': True, 'shape': (2L, 3), }",
        R"({"shape": (2,), 'fortran_order': False, 'descr': [(('t', u'\xe9\n'), '<i4', (2, 2)), )"
        R"(('', '|V4'), ('in', [('s', '<U3'), ('c', '>c8'), ('t', '<M8[s]'), ('g', 'g')], 2)]})"}},
      {"safetensors", fuzz_safetensors, samples({".safetensors"})},
      {"netcdf",
       fuzz_netcdf,
       {contents_of("tests/io/samples/netcdf/cdf1.nc"),
        contents_of("tests/io/samples/netcdf/cdf2.nc"),
        contents_of("tests/io/samples/netcdf/one_record.nc"),
        contents_of("tests/io/samples/netcdf/wide_types.nc")}},
      {"keras_index",
       fuzz_keras_index,
       {R"({"metadata": {"total_size": 8.0, "by": [1]}, "weight_map": {"/vars": []}})"}},
      {"index",
       fuzz_index,
       {contents_of("tests/io/samples/model.safetensors.index.json"),
        R"({"weight_map": {"T": "views.pt", "view": "./legacy.pt"}})"}},
      {"distributed", fuzz_distributed, {contents_of("tests/io/samples/distributed/.metadata")}},
      {"zip", fuzz_zip, archive_seeds()},
      {"legacy_pytorch", fuzz_legacy_pytorch, samples({"legacy.pt"})},
      {"pickle", fuzz_pickle, pickle_seeds(), {"(Vstorage\nVbytes0\nV0\nVcpu\nI1\ntQ."}},
      {"detection",
       fuzz_detection,
       {'\0' + texts[0], '\1' + texts[1], '\2' + texts[11], '\0' + samples({"v1.npy"})[0]}},
      {"text",
       fuzz_text,
       texts,
       {"1.#snan 0,1,2", "np.float,(nan)", "(1,()3)",
        "\2tensor( | \253 |\n| | \253 |\"|  |\n,\"KK#\377"}},
      {"number",
       fuzz_number,
       {"1.5", "-1.00000005960464478", "0x1.8p-20", "65519.99", "1.5D+03", "1e-320", "+.5",
        "12345.678901234567890123"}},
      {"results",
       fuzz_results,
       {contents_of("tests/advise/sweep_schema_1.json"),
        R"({"schema": 1, "machine": {}, "gpu": {"name": "g", "trials": [{"kernel": "k", )"
        R"("dtype": "f32", "count": 8, "conditions": {"grid": 2}, "ns_per_element": 1}]}})",
        R"({"context": {"simd": "NEON"}, "benchmarks": [{"run_name": "a/f32/b/n=8/axis=0/simd=128", )"
        R"("real_time": 1e3, "time_unit": "us", "distinct": 2, "error_ulp": NaN)"
        "\n"
        R"(}, {"run_name": "a/f64/b/n=1/cuda", "aggregate_name": "mean", "ns_per_element": 2}, )"
        R"({"run_name": "a/f64/b/n=1/cuda", "aggregate_name": "stddev", "real_time": 1e2, )"
        R"("time_unit": "s"}]})"}},
      {"tree", fuzz_tree, {contents_of("tests/python/tree_schema_1.json")}},
      {"plain_files",
       fuzz_plain_files,
       {"step 1 loss 0.50 conv2d\n\1step 1 loss 0.5000001 conv2d\n", "a\0b\1a\0c"s, "nan\1nan",
        "k,v\n\"a\nb\",1.50 # c\n\1k,v\r\n\"a\nb\",1.5 # c"}},
      {"images", fuzz_images, {images_seed("U8", 1, false), images_seed("F64", 8, true)}}};
}

}  // namespace sumscope::fuzz
