#include "state/source.hpp"

#include <algorithm>

#include "base/array_buffer.hpp"
#include "base/error.hpp"
#include "io/converter.hpp"
#include "io/names.hpp"
#include "io/text_input.hpp"
#include "report/captions.hpp"
#include "report/rows.hpp"
#include "state/setup_file.hpp"
#include "strings.hpp"
#include "study/excerpt.hpp"

namespace sumscope::gui {
namespace {

// The user may write the file anew while it is open here, and a mapping would change or fault.
io::array detached(io::array data) {
  constexpr std::uint64_t maxCopied = std::uint64_t{2} << 30;
  if (data.data.bytes() > maxCopied) return data;
  const auto copy = std::make_shared<array_buffer>(array_buffer::copy_of(data.data));
  return {std::move(data.info), copy->view(), copy};
}

std::unique_ptr<io::input> openPasted(const QString& text, io::request wanted, progress& monitor) {
  const auto bytes = std::make_shared<std::string>(text.toStdString());
  const auto read = [bytes, taken = std::size_t{0}](std::span<char> buffer) mutable {
    const std::size_t count = bytes->copy(buffer.data(), buffer.size(), taken);
    taken += count;
    return count;
  };
  wanted.path = "pasted";
  std::unique_ptr<io::input> input = io::open_text(read, bytes->size(), wanted, monitor);
  return wanted.convert ? io::convert_input(std::move(input), *wanted.convert, monitor)
                        : std::move(input);
}

void readNumbers(Source& into, const Setup& setup, progress& monitor) {
  io::request wanted = setup.request();
  wanted.sum_as_typed = true;
  // It is read once for every operation.
  wanted.as_matrix = setup.flags.contains("axis");
  wanted.keep_gaps = true;
  wanted.keep_remainders = true;
  const QString selected = setup.flags.value("select");
  const auto read = [&](const std::function<void(io::array)>& use) {
    const std::unique_ptr<io::input> input = setup.origin == Setup::Origin::Pasted
                                                 ? openPasted(setup.pasted, wanted, monitor)
                                                 : io::open(wanted, monitor);
    input->load_each(use);
    into.notes = listOf(input->notes());
  };

  const std::vector<std::string> listed = setup.origin == Setup::Origin::File
                                              ? io::array_names(wanted, monitor)
                                              : std::vector<std::string>();
  into.names = listOf(listed);
  if (!listed.empty()) {
    const qsizetype index = selected.isEmpty() ? 0 : into.names.indexOf(selected);
    into.chosen = std::max<qsizetype>(index, 0);
    if (index >= 0) wanted.select = {listed[index]};
  } else {
    // The columns of a text are known only once all of it has been read.
    const std::vector<std::string> patterns = std::exchange(wanted.select, {});
    read([&](const io::array& data) {
      into.names << qs(data.info.name);
      if (!into.asRead && (selected.isEmpty() || into.names.last() == selected)) into.asRead = data;
    });
    wanted.select = patterns;
  }
  if (!into.asRead) {
    read([&](const io::array& data) {
      if (!into.asRead) into.asRead = listed.empty() ? data : detached(data);
    });
  }
  if (!into.asRead) throw error("the input holds no numbers");
  into.chosen = std::max<qsizetype>(into.names.indexOf(qs(into.asRead->info.name)), 0);
}

void readRecording(Source& into, const Setup& setup) {
  const study::results_file file = study::read_results_file(setup.path.toStdString());
  QStringList devices{qs(file.cpu), qs(file.gpu)};
  devices.removeAll(QString());
  Recording recording{
      qs(file.label).section('/', -1), devices.join(" and "), report::completed_rows(file), {}};
  if (recording.rows.empty()) throw error(file.label + " holds no results");

  QMap<QString, Rows> families;
  for (const Row& row : recording.rows) {
    const QString family = qs(report::family_of(row));
    if (!families.contains(family)) into.names << family;
    families[family].push_back(row);
  }
  into.chosen = into.names.indexOf(setup.flags.value("select"));
  if (into.chosen < 0) {
    const auto size = [&](const QString& name) { return families[name].size(); };
    into.chosen = std::ranges::max_element(into.names, {}, size) - into.names.begin();
  }
  recording.selected = families[into.names[into.chosen]];
  into.recording = std::move(recording);
}

void read(Source& into, const Setup& setup, progress& monitor) {
  if (setup.origin == Setup::Origin::Pasted && setup.pasted.trimmed().isEmpty()) {
    throw error("there are no numbers yet: paste or type some in the side panel");
  }
  if (setup.origin != Setup::Origin::File) return readNumbers(into, setup, monitor);
  if (setup.path.isEmpty())
    throw error("there is no file yet: open one, or drop it on this window");
  if (kindOfFile(setup.path) == FileKind::Results) return readRecording(into, setup);
  readNumbers(into, setup, monitor);
}

void prepare(Source& into, const Setup& setup, progress& monitor) {
  study::question asked = setup.question();
  if (!asked.chosen.op.per_slice()) {
    throw error(
        "the app has no view of prefix sums: the command line's analyze and sweep take them");
  }
  if (asked.chosen.op.takes_two()) {
    if (!setup.flags.contains("with")) {
      throw error("a dot product needs a second input: give one beside With, in the side panel");
    }
    for (const QString name : {"with", "with-select"}) {
      if (setup.flags.contains(name)) setCoreOption(asked, name, setup.flags[name]);
    }
  }
  study::excerpt ready = study::prepare_excerpt(*into.asRead, asked, setup.request(), monitor);
  into.data = std::move(ready.data);
  into.with = std::move(ready.asked.with_array);
}

}  // namespace

study::question Source::question(const Setup& setup) const {
  study::question asked = setup.question();
  if (asked.chosen.op.takes_two()) asked.with_array = with;
  return asked;
}

QString Source::description() const {
  if (recording) {
    return recording->label + ": recorded results" +
           (recording->selected[0].op.empty() ? "" : " of --op " + qs(recording->selected[0].op)) +
           " for " + names[chosen] +
           (recording->machine.isEmpty() ? "" : ", from " + recording->machine);
  }
  return data && problem.isEmpty() ? qs(report::input_caption(outline)) : QString();
}

io::array loadFirst(const io::request& wanted, progress& monitor) {
  std::optional<io::array> first;
  io::open(wanted, monitor)->load_each([&](io::array data) {
    if (!first) first = detached(std::move(data));
  });
  if (!first) throw error("the input holds no numbers");
  return *first;
}

Source loadSource(const Setup& setup, const Source* earlier, progress& monitor) {
  Source source;
  try {
    if (earlier != nullptr && (earlier->asRead || earlier->recording)) {
      source = *earlier;
      source.problem.clear();
      source.with.reset();
    } else {
      read(source, setup, monitor);
    }
    if (source.recording) return source;
    source.data = source.asRead;
    prepare(source, setup, monitor);
    source.outline = study::outline({*source.data, source.question(setup)}, monitor);
    // The first plan for a GPU wakes its driver, which the UI thread should not wait for.
    make_plan(strategy::parse("gpu-atomic"), dtype::f32);
  } catch (const error& failure) {
    source.problem = qs(failure.what());
  }
  return source;
}

}  // namespace sumscope::gui
