// An LLVM pass that prints the module, pipes it through `rewright filter`, and reads the result back.
// It builds against the headers of LLVM 19 to 22, and links nothing.
//
// `rewright wrap` adds it to a compiler's pipeline by writing the file `settings` beside this library: the
// extension point and the arguments, separated by NUL. In opt it is `rewright<PASS;-DOPTION=VALUE>`. The
// program that it runs is the `rewright` beside this library.

#include "llvm/AsmParser/Parser.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SourceMgr.h"
#if LLVM_VERSION_MAJOR >= 22
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <fstream>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

extern "C" char **environ;

using namespace llvm;

namespace {

using Arguments = std::vector<std::string>;
using File = std::unique_ptr<FILE, int (*)(FILE *)>;

// An error message, or the empty string for success.
using Failure = std::string;

Failure systemFailure(const std::string &Action, int Number) {
  return "cannot " + Action + ": " + std::strerror(Number);
}

std::string getSiblingPath(const char *FileName) {
  Dl_info Library;
  dladdr(reinterpret_cast<void *>(&getSiblingPath), &Library);
  std::string Path = Library.dli_fname;
  return Path.substr(0, Path.rfind('/') + 1) + FileName;
}

Failure runProgram(Arguments Words, int Input, int Output) {
  std::vector<char *> Pointers;
  for (std::string &Word : Words)
    Pointers.push_back(Word.data());
  Pointers.push_back(nullptr);

  posix_spawn_file_actions_t Actions;
  posix_spawn_file_actions_init(&Actions);
  posix_spawn_file_actions_adddup2(&Actions, Input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&Actions, Output, STDOUT_FILENO);
  pid_t Child;
  int Number = posix_spawn(&Child, Pointers[0], &Actions, nullptr, Pointers.data(), environ);
  posix_spawn_file_actions_destroy(&Actions);
  if (Number != 0)
    return systemFailure("run " + Words[0], Number);

  int Status;
  while (waitpid(Child, &Status, 0) < 0)
    if (errno != EINTR)
      return systemFailure("wait for " + Words[0], errno);
  if (WIFSIGNALED(Status))
    return "it was ended by signal " + std::to_string(WTERMSIG(Status));
  return WEXITSTATUS(Status) == 0 ? "" : "its passes failed";
}

// `Result` stays empty if the passes change nothing. Anonymous temporary files replace pipes: they need no
// cleanup, and a child that stops reading cannot kill the compiler with SIGPIPE.
Failure filter(const Module &M, const Arguments &Given, std::string &Result) {
  File Input(std::tmpfile(), std::fclose), Output(std::tmpfile(), std::fclose);
  if (!Input || !Output)
    return systemFailure("make a temporary file", errno);
  raw_fd_ostream Stream(fileno(Input.get()), /*shouldClose=*/false);
  M.print(Stream, nullptr);
  Stream.seek(0);
  if (std::error_code Error = Stream.error()) {
    Stream.clear_error();
    return systemFailure("write a temporary file", Error.value());
  }

  Arguments Words = {getSiblingPath("rewright"), "filter", "--module=" + M.getSourceFileName()};
  Words.insert(Words.end(), Given.begin(), Given.end());
  if (Failure Why = runProgram(Words, fileno(Input.get()), fileno(Output.get())); !Why.empty())
    return Why;

  std::rewind(Output.get());
  char Chunk[1 << 16];
  while (size_t Length = std::fread(Chunk, 1, sizeof Chunk, Output.get()))
    Result.append(Chunk, Length);
  return std::ferror(Output.get()) ? systemFailure("read a temporary file", errno) : "";
}

// Parses `Text` in the LLVMContext of `Old`, as if that context were new.
std::unique_ptr<Module> parseBeside(Module &Old, const std::string &Text, SMDiagnostic &Error) {
  LLVMContext &Context = Old.getContext();
  // Otherwise each struct type would be renamed, as in `%struct.s.9`.
  for (StructType *Type : Old.getIdentifiedStructTypes())
    Type->setName("");
  // The parser rejects a context that discards names, and uniqued debug types would lead to old units.
  bool DiscardsNames = Context.shouldDiscardValueNames(), UniquesTypes = Context.isODRUniquingDebugTypes();
  Context.setDiscardValueNames(false);
  Context.disableDebugTypeODRUniquing();
  std::unique_ptr<Module> New = parseAssemblyString(Text, Error, Context);
  Context.setDiscardValueNames(DiscardsNames);
  if (UniquesTypes)
    Context.enableDebugTypeODRUniquing();
  return New;
}

template <typename Range> void eraseAll(Range &&Items) {
  for (auto &Item : make_early_inc_range(Items))
    Item.eraseFromParent();
}

// Linking instead would drop what is unused, and rename and reorder the rest.
void replaceContents(Module &M, Module &New) {
#if LLVM_VERSION_MAJOR < 21
  New.setIsNewDbgInfoFormat(M.IsNewDbgInfoFormat);
#endif
  M.dropAllReferences();
  eraseAll(M.functions());
  eraseAll(M.globals());
  eraseAll(M.aliases());
  eraseAll(M.ifuncs());
  eraseAll(M.named_metadata());
  M.getComdatSymbolTable().clear();

  for (GlobalObject &Object : New.global_objects()) {
    if (Comdat *Theirs = Object.getComdat()) {
      Comdat *Ours = M.getOrInsertComdat(Theirs->getName());
      Ours->setSelectionKind(Theirs->getSelectionKind());
      Object.setComdat(Ours);
    }
  }
  M.getFunctionList().splice(M.end(), New.getFunctionList());
  for (GlobalVariable &Variable : make_early_inc_range(New.globals())) {
    Variable.removeFromParent();
    M.insertGlobalVariable(&Variable);
  }
  for (GlobalAlias &Alias : make_early_inc_range(New.aliases())) {
    Alias.removeFromParent();
    M.insertAlias(&Alias);
  }
  for (GlobalIFunc &IFunc : make_early_inc_range(New.ifuncs())) {
    IFunc.removeFromParent();
    M.insertIFunc(&IFunc);
  }
  for (NamedMDNode &Theirs : New.named_metadata()) {
    NamedMDNode *Ours = M.getOrInsertNamedMetadata(Theirs.getName());
    for (MDNode *Operand : Theirs.operands())
      Ours->addOperand(Operand);
  }
  M.setModuleInlineAsm(New.getModuleInlineAsm());
}

// An error about inline assembly is the only kind that rustc does not ignore.
PreservedAnalyses fail(Module &M, const Failure &Why) {
  std::string Message = "rewright: " + Why + " (in " + M.getSourceFileName() + ")";
  M.getContext().diagnose(DiagnosticInfoInlineAsm(/*LocCookie=*/uint64_t(0), Message, DS_Error));
  return PreservedAnalyses::all();
}

struct RewrightPass : PassInfoMixin<RewrightPass> {
  Arguments Given;

  explicit RewrightPass(Arguments Given) : Given(std::move(Given)) {}

  static StringRef name() { return "rewright"; }
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Analyses) {
    std::string Text;
    if (Failure Why = filter(M, Given, Text); !Why.empty())
      return fail(M, Why);
    // Reading the same text again would reorder uses, and that alone can change the object.
    if (Text.empty())
      return PreservedAnalyses::all();

    SMDiagnostic Error;
    std::unique_ptr<Module> New = parseBeside(M, Text, Error);
    if (!New)
      return fail(M, "LLVM cannot read its result: " + Error.getMessage().str() + ": " +
                         Error.getLineContents().str());
    if (verifyModule(*New, &errs()))
      return fail(M, "LLVM's verifier rejects its result");
    // The analyses point into the old functions, so they are cleared first.
    Analyses.invalidate(M, PreservedAnalyses::none());
    replaceContents(M, *New);
    return PreservedAnalyses::none();
  }
};

Arguments wordsOf(StringRef Text, char Separator) {
  Arguments Words;
  while (!Text.empty()) {
    auto [Word, Rest] = Text.split(Separator);
    Words.push_back(Word.str());
    Text = Rest;
  }
  return Words;
}

bool parsePass(StringRef Name, ModulePassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
  if (!Name.consume_front("rewright<") || !Name.consume_back(">") || Name.empty())
    return false;
  Arguments Words = wordsOf(Name, ';');
  for (std::string &Word : Words)
    if (!StringRef(Word).starts_with("-"))
      Word.insert(0, "--passes=");
  Passes.addPass(RewrightPass(Words));
  return true;
}

// A compile's pipeline has a start, and a link's has none. The later extension points are reached in both,
// and twice in a compile that also embeds bitcode, so the pass is added once for each start.
void placeInPipeline(PassBuilder &Builder, const std::string &At, const Arguments &Given) {
  struct Progress {
    bool IsCompile = false;
    bool IsDue = false;
  };
  auto State = std::make_shared<Progress>();
  // LLVM 20 added a parameter to some of the callbacks.
  auto AddIfDue = [=](ModulePassManager &Passes, OptimizationLevel, auto...) {
    if (std::exchange(State->IsDue, false))
      Passes.addPass(RewrightPass(Given));
  };
  auto AddIfLink = [=](ModulePassManager &Passes, OptimizationLevel, auto...) {
    if (!State->IsCompile)
      Passes.addPass(RewrightPass(Given));
  };
  Builder.registerPipelineStartEPCallback(
      [=](ModulePassManager &, OptimizationLevel) { State->IsCompile = State->IsDue = true; });
  if (At == "start") {
    Builder.registerPipelineStartEPCallback(AddIfDue);
  } else if (At == "middle") {
    Builder.registerOptimizerEarlyEPCallback(AddIfDue);
  } else if (At == "end") {
    Builder.registerOptimizerLastEPCallback(AddIfDue);
  } else if (At == "lto") {
    // Full LTO reaches only the first of these, and ThinLTO only the second.
    Builder.registerFullLinkTimeOptimizationEarlyEPCallback(AddIfLink);
    Builder.registerOptimizerEarlyEPCallback(AddIfLink);
  }
}

void registerCallbacks(PassBuilder &Builder) {
  Builder.registerPipelineParsingCallback(parsePass);
  std::ifstream Settings(getSiblingPath("settings"));
  std::string At;
  if (!std::getline(Settings, At, '\0'))
    return;
  Arguments Given;
  for (std::string Word; std::getline(Settings, Word, '\0');)
    Given.push_back(Word);
  placeInPipeline(Builder, At, Given);
}

} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "rewright", LLVM_VERSION_STRING, registerCallbacks};
}
