# Script mode. Writes OUTPUT, a source file that defines GetSourceDigest() as the SHA-256 of FILES,
# a comma-separated list of paths relative to the working directory.

string(REPLACE "," ";" files "${FILES}")
if(NOT files)
  message(FATAL_ERROR "FILES is empty")
endif()
set(manifest "")
foreach(file IN LISTS files)
  file(SHA256 ${file} digest)
  string(APPEND manifest "${digest}  ${file}\n")
endforeach()
string(SHA256 digest "${manifest}")
file(WRITE ${OUTPUT} "#include \"reports/rules_version.h\"

std::string_view retrial::GetSourceDigest() { return \"${digest}\"; }
")
