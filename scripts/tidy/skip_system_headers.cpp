// A Clang plugin for scripts/lint. clang-tidy 16 compiles and searches all the system headers of each source, and then
// drops what it found there; that is most of its time. With this plugin it looks only at the project's own code.
#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

#include <memory>
#include <string>
#include <vector>

namespace {

bool is_system(const clang::Decl* decl) {
  return decl->getASTContext().getSourceManager().isInSystemHeader(decl->getLocation());
}

class Consumer : public clang::ASTConsumer {
  bool shouldSkipFunctionBody(clang::Decl* decl) override { return is_system(decl); }

  void HandleTranslationUnit(clang::ASTContext& context) override {
    std::vector<clang::Decl*> own;
    for (clang::Decl* decl : context.getTranslationUnitDecl()->decls()) {
      if (!is_system(decl)) own.push_back(decl);
    }
    context.setTraversalScope(own);
  }
};

class Action : public clang::PluginASTAction {
  ActionType getActionType() override { return AddBeforeMainAction; }
  bool ParseArgs(const clang::CompilerInstance&, const std::vector<std::string>&) override { return true; }

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler, llvm::StringRef) override {
    compiler.getFrontendOpts().SkipFunctionBodies = true;  // those that shouldSkipFunctionBody picks
    return std::make_unique<Consumer>();
  }
};

const clang::FrontendPluginRegistry::Add<Action> kRegistration("skip-system-headers", "");

}  // namespace
