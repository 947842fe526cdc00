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
#include "study/axis.hpp"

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
  io::request wanted = study::request_for(setup.request(), setup.question());
  wanted.sum_as_typed = true;
  // It is read once for every operation on slices.
  wanted.keep_gaps = true;
  wanted.only_sums = false;
  const QString selected = setup.flags.value("select");
  const auto read = [&](const std::function<void(io::array)>& use) {
    const std::unique_ptr<io::input> input = openInput(setup, wanted, monitor);
    study::load_each(*input, use);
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
    throw Prompt("there are no numbers yet: paste or type some in the side panel");
  }
  if (setup.origin != Setup::Origin::File) return readNumbers(into, setup, monitor);
  if (setup.path.isEmpty())
    throw Prompt("there is no file yet: open one, or drop it on this window");
  if (kindOfFile(setup.path) == FileKind::Results) return readRecording(into, setup);
  readNumbers(into, setup, monitor);
}

void prepare(Source& into, const Setup& setup, progress& monitor) {
  const operation op = setup.chosenOperation();
  if (op.takes_two() && !setup.flags.contains("with")) {
    throw Prompt("a product needs a second input: give one beside With, in the side panel");
  }
  study::excerpt ready =
      study::prepare_excerpt(*into.asRead, setup.questionWithInputs(), setup.request(), monitor);
  into.data = std::move(ready.data);
  into.with = std::move(ready.asked.with_array);
  into.factor = std::move(ready.asked.with);
  into.bias = std::move(ready.asked.bias);
}

std::shared_ptr<const Source> excerptOf(Source& all, const Setup& setup, progress& monitor) {
  if (all.data->info.count == 0 || (!setup.output() && !setup.hasOwnOrders())) return nullptr;
  Setup plain = setup;
  plain.strategies = {plainStrategy(setup)};
  plain.at = {};
  const study::excerpt whole{*all.data, all.question(plain)};
  std::optional<std::uint64_t> output = setup.output();
  if (!output) {
    all.plainErrors =
        std::make_shared<study::output_errors>(study::errors_by_output(whole, true, monitor));
    output = all.plainErrors->cells.at(0).output;
  }
  const study::excerpt terms = study::terms_of(whole, *output, monitor);
  const auto one = std::make_shared<Source>();
  one->data = terms.data;
  one->with = terms.asked.with_array;
  one->place = terms.asked.chosen.place;
  one->outline = study::outline(terms, monitor);
  return one;
}

}  // namespace

std::unique_ptr<io::input> openInput(const Setup& setup, const io::request& wanted,
                                     progress& monitor) {
  return setup.origin == Setup::Origin::Pasted ? openPasted(setup.pasted, wanted, monitor)
                                               : io::open(wanted, monitor);
}

study::question Source::question(const Setup& setup) const {
  study::question asked = setup.question();
  if (asked.chosen.op.takes_two()) {
    asked.with_array = with;
    asked.with = factor;
    asked.bias = bias;
  }
  if (setup.isExcerpt) {
    asked.chosen.place = place;
    asked.chosen.op = outline.op;
  }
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
      source.excerpt.reset();
      source.plainErrors.reset();
    } else {
      read(source, setup, monitor);
    }
    if (source.recording) return source;
    source.data = source.asRead;
    prepare(source, setup, monitor);
    const study::excerpt whole{*source.data, source.question(setup)};
    // The truths of a million outputs take long, and no caption shows them.
    source.outline = whole.asked.chosen.op.per_slice()
                         ? study::outline(whole, monitor)
                         : study::start_lone_report(whole.data.info, whole.asked);
    source.excerpt = excerptOf(source, setup, monitor);
    // The first plan for a GPU wakes its driver, which the UI thread should not wait for.
    make_plan(strategy::parse("gpu-atomic"), dtype::f32);
  } catch (const error& failure) {
    source.problem = qs(failure.what());
    source.isPrompt = dynamic_cast<const Prompt*>(&failure) != nullptr;
  }
  return source;
}

}  // namespace sumscope::gui
