// Most are reduced from public bug reports.
#include "state/examples.hpp"

#include <QCoreApplication>
#include <QDir>

namespace sumscope::gui {
namespace {

using Map = QMap<QString, QString>;

struct Recipe {
  QString input;  // a generator, a sample's name, or numbers
  Map flags = {};
  QStringList strategies = {};
  QString view = "overview";
  Map options = {};
  const char* at = "";
};

Example make(const QString& name, const QString& title, const Recipe& recipe, const QString& note) {
  Setup setup;
  if (recipe.input.startsWith("gen:")) {
    setup.generator = recipe.input;
  } else if (recipe.input.endsWith(".npy") || recipe.input.endsWith(".json")) {
    setup.origin = Setup::Origin::File;
    setup.path = samplePath(recipe.input);
  } else {
    setup.origin = Setup::Origin::Pasted;
    setup.pasted = QString(recipe.input).replace(' ', '\n') + '\n';
  }
  setup.flags = recipe.flags;
  if (!recipe.strategies.isEmpty()) setup.strategies = recipe.strategies;
  setup.view = recipe.view;
  setup.options = recipe.options;
  setup.at = conditions::parse(recipe.at);
  setup.note = note;
  return {name, title, setup};
}

QList<Example> whatMovesASum() {
  return {
      make("race", "A GPU sum changes from run to run",
           {.input = "tensorflow_normal.npy", .view = "variance"},
           "Atomic additions arrive in another order on each run, and land on other values. fixed "
           "and exact give one value every time."),
      make(
          "address", "The buffer's address changes the sum",
          {.input = "tensorflow_normal.npy", .view = "alignment"},
          "A vector loop starts at the first aligned element, so moving the same numbers in memory "
          "or changing the CPU changes the order. Choose fixed above to see it stop."),
      make("launch", "The launch shape changes the sum",
           {.input = "gen:normal,n=1e6",
            .view = "launch",
            .options = {{"launch.colour", "distinct"}}},
           "A two-pass reduction has no race, yet its bits follow the grid and the block, and so "
           "the card. fixed has one result for every shape."),
      make("threads", "The thread count picks the answer",
           {.input = "gen:ramp,n=4096000,start=-2047999.5",
            .strategies = {"naive", "threads-static", "pairwise:leaf=256", "fixed", "exact"},
            .at = "threads=6"},
           "These values cancel to exactly 0, so what remains is pure rounding error. Change the "
           "threads in the side panel, and threads-static gives another answer."),
      make("ring", "A ring all-reduce in bf16",
           {.input = "gen:uniform,n=512,low=1,high=2",
            .flags = {{"dtype", "bf16"}},
            .strategies = {"allreduce-ring", "allreduce-tree", "fixed", "exact"},
            .at = "ranks=512"},
           "A ring is a chain in the wire type: with one value on each of 512 ranks it sticks at "
           "512, while a tree stays close to the true sum."),
  };
}

QList<Example> whatASumLoses() {
  const QStringList loops = {"naive", "pairwise:leaf=256", "kahan:lanes=1", "fixed", "exact"};
  return {
      make("stall", "Twenty million ones sum to 16777216",
           {.input = "gen:constant,shape=20000000x2,value=1",
            .flags = {{"axis", "0"}},
            .strategies = {"naive", "fixed", "exact"}},
           "At 16777216 an f32 accumulator no longer notices a 1. NumPy adds this way along any "
           "axis but the last. Trace shows that very addition."),
      make(
          "half", "Ones in f16 stop at 2048",
          {.input = "gen:constant,shape=6000x2,value=1",
           .flags = {{"dtype", "f16"}, {"axis", "0"}, {"accumulate", "f16"}},
           .strategies = loops},
          "An f16 accumulator stops at 2048. Set Accumulate to f32, as a library does on its other "
          "path, and every strategy gives 6000."),
      make("bf16", "1828 ones in bf16 give 1824",
           {.input = "gen:constant,n=1828,value=1",
            .flags = {{"dtype", "bf16"}, {"round-to", "bf16"}},
            .strategies = loops},
           "1824 is the nearest bf16 to 1828, so no order can do better: only a wider result type "
           "helps."),
      make(
          "steps", "Small terms fall off a large one",
          {.input = "1" + QString(" 0.00048828125").repeated(7),
           .flags = {{"dtype", "f16"}, {"accumulate", "f16"}},
           .view = "trace",
           .options = {{"trace.left", "naive"}, {"trace.right", "sorted"}}},
          "After the 1, each small term is lost whole and the sum stays 1. Added first, they reach "
          "1.0039062. Click a node to see its bits."),
      make(
          "tenths", "Ten million tenths drift to 1087937",
          {.input = "gen:constant,n=1e7,value=0.1", .strategies = loops, .view = "trace"},
          "Equal terms round the same way every time, so the errors pile up instead of cancelling. "
          "A Kahan loop built with -ffast-math becomes naive, and gives 1087937 too."),
      make("deviation", "A constant column has a deviation of 1.32",
           {.input = "gen:alternating,shape=1000000x2,low=100,high=100",
            .flags = {{"op", "std"}, {"axis", "0"}},
            .strategies = loops},
           "Each column is one repeated value, so its standard deviation is 0. A variance inherits "
           "the error of its mean."),
      make("cancellation", "Cancellation eats the digits",
           {.input = "gen:ill,n=1e4,cond=1e6", .view = "error"},
           "Each power of ten in the condition number costs a plain sum a digit. Only exact stays "
           "within half an ulp."),
  };
}

QList<Example> edgeCases() {
  const QStringList loops = {"naive", "sorted", "kahan:lanes=1", "simd:unroll=4", "fixed", "exact"};
  return {
      make(
          "decimals", "Typed decimals do not cancel",
          {.input = "2.5392 0.4608 -3.0", .strategies = loops},
          "As typed these sum to 0, but the doubles that store them sum to 1.1102230246251565e-16. "
          "The difference comes from reading, not from adding."),
      make("kahan", "Kahan's loop loses a 1",
           {.input = "1e16 1 -1e16",
            .view = "trace",
            .options = {{"trace.left", "kahan:lanes=1"}, {"trace.right", "neumaier:lanes=1"}}},
           "The correction holds the 1 until it is added to -1e16, and then falls off. Neumaier's "
           "loop keeps it to the end."),
      make("overflow", "Some orders overflow",
           {.input = "1.5e308 1.5e308 -1.5e308 -1e308", .strategies = loops},
           "The true sum is 5e+307, but a partial sum on the way there can be inf."),
      make(
          "infinity", "Compensation and an infinity", {.input = "inf 10", .strategies = loops},
          "A textbook Kahan loop subtracts inf from inf and returns nan. The right answer is inf."),
  };
}

QList<Example> twoMachines() {
  return {
      make("means", "Five platforms print five means",
           {.input = "tensorflow_normal.npy",
            .flags = {{"op", "mean"}},
            .view = "explain",
            .options =
                {{"explain.values",
                  "0.000620646286 0.000620653736 0.000620655250 0.000620654318 0.000620648789"}}},
           "A public report printed these means of one seeded TensorFlow tensor. Its orders "
           "explain the first two. The others need a tensor whose last bits differ: see the next "
           "two examples."),
      make("means-libm", "…the third came from another C library",
           {.input = "tensorflow/A_glibc217.npy",
            .flags = {{"op", "mean"}},
            .view = "explain",
            .options = {{"explain.values", "0.000620655250"}}},
           "This is the same seed under glibc 2.17, which changes the last bits of 5% of the "
           "values. Now TensorFlow's order prints the mean that nothing explained."),
      make("means-gpu", "…and the last two from a GPU",
           {.input = "tensorflow/A_cuda_imitation.npy",
            .flags = {{"op", "mean"}},
            .view = "explain",
            .options = {{"explain.values", "0.000620654318 0.000620648789"}}},
           "This is the same seed with an imitation of CUDA's math functions. TensorFlow's CPU "
           "order prints one of the means, and its GPU order the other."),
      make("libm", "One seed, two C libraries",
           {.input = "tensorflow_normal.npy", .view = "compare"},
           "The same seed under two versions of glibc. Their logarithms and sines round "
           "differently, so the tensors differ in their last bits before anything is summed."),
      make("training", "One last bit becomes another model",
           {.input = "tensorflow_normal.npy", .view = "drift"},
           "Two trainings from one seed part at the first racing sum, long before the printed loss "
           "shows it. Sum with fixed or exact, and they stay identical."),
  };
}

QList<Example> choosingACure() {
  return {
      make("tolerance", "Which sum to ship, and how to test it",
           {.input = "gen:normal,n=1e6", .view = "advise"},
           "Below the recommendation is a test tolerance derived from these numbers, with the "
           "smallest dropped element that it would still catch."),
      make("benchmark", "A recorded benchmark", {.input = "bench_epyc.json", .view = "speed"},
           "These times were measured on another machine. The JSON of sumscope-bench and of "
           "sumscope sweep opens like any file."),
  };
}

}  // namespace

// The build tree has the layout of an installation.
QString samplePath(const QString& name) {
  return QDir::cleanPath(QCoreApplication::applicationDirPath() + "/" SUMSCOPE_SAMPLES "/" + name);
}

const QList<Example>& examples() {
  static const QList<Example> all = [] {
    QList<Example> joined;
    for (QList<Example> group :
         {whatMovesASum(), whatASumLoses(), edgeCases(), twoMachines(), choosingACure()}) {
      group.first().startsGroup = true;
      joined += group;
    }
    return joined;
  }();
  return all;
}

Setup sampleSetup() {
  Setup setup;
  setup.path = samplePath("tensorflow_normal.npy");
  if (QFileInfo::exists(setup.path)) setup.origin = Setup::Origin::File;
  return setup;
}

}  // namespace sumscope::gui
