dtrans_library(dtrans_jinja COLD
  SOURCES budget.cpp filters.cpp interpreter.cpp json.cpp lexer.cpp methods.cpp operators.cpp
    parser.cpp predicates.cpp text.cpp value.cpp
  USES dtrans_support nlohmann_json::nlohmann_json PkgConfig::UTF8PROC)
