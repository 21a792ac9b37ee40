# Makes the files that the server sends, compresses them and lists them in files.c. It runs at build
# time in web/'s build folder, where names.txt lists the sources.
cmake_minimum_required(VERSION 3.21)

set(sources ${CMAKE_CURRENT_LIST_DIR}/static)
set(out ${CMAKE_CURRENT_BINARY_DIR}/bundle)
file(REMOVE_RECURSE ${out})

# Adds a file to the table that files.c.in expands.
function(publish path content)
    # A file's name is its hash, so that files.c changes with it, and no compiler cache is misled.
    string(SHA256 hash "${content}")
    set(file ${out}/${hash})
    file(WRITE ${file} "${content}")
    file(SIZE ${file} size)
    execute_process(COMMAND ${GZIP} -9 -n ${file} COMMAND_ERROR_IS_FATAL ANY)
    string(MAKE_C_IDENTIFIER web_${path} symbol)
    set(WEB_CONTENTS "${WEB_CONTENTS}EMBED(${symbol}, \"${file}.gz\");\n" PARENT_SCOPE)
    set(WEB_TABLE "${WEB_TABLE}    { \"${path}\", ${symbol}, ${symbol}_end, ${size} },\n" PARENT_SCOPE)
endfunction()

# Sets `variable` to a name that changes with the content, so that browsers can keep it for ever.
function(name_by_content variable stem suffix content)
    string(SHA256 hash "${content}")
    string(SUBSTRING ${hash} 0 16 hash)
    set(${variable} ${stem}-${hash}${suffix} PARENT_SCOPE)
endfunction()

# Functions keep their names for stack traces, and the source map has their files and lines.
execute_process(
    COMMAND ${ESBUILD} main.js --bundle --format=esm --minify-whitespace --sourcemap=external
            --log-level=warning --outfile=${out}/viewer.js
    WORKING_DIRECTORY ${sources}
    COMMAND_ERROR_IS_FATAL ANY)
file(READ ${out}/viewer.js code)
file(READ ${out}/viewer.js.map map)
# The map must not depend on where the build folder is.
file(REAL_PATH ${out} real_out)
file(REAL_PATH ${sources} real_sources)
file(RELATIVE_PATH to_sources ${real_out} ${real_sources})
string(REPLACE "\"${to_sources}/" "\"" map "${map}")
name_by_content(SCRIPT viewer .js "${code}${map}")
publish(static/${SCRIPT} "${code}//# sourceMappingURL=${SCRIPT}.map\n")
publish(static/${SCRIPT}.map "${map}")

# Every stylesheet is included, the general ones first. They are joined as written, because Debian
# 12's esbuild predates nested rules.
file(READ ${CMAKE_CURRENT_BINARY_DIR}/names.txt names)
string(STRIP "${names}" names)
foreach(group theme ui/controls shell/shell "shell/[^/]*" "ui/.*" views/flame ".*")
    set(members ${names})
    list(FILTER members INCLUDE REGEX "^${group}\\.css$")
    list(APPEND sheets ${members})
endforeach()
list(REMOVE_DUPLICATES sheets)
foreach(name IN LISTS sheets)
    file(READ ${sources}/${name} rules)
    string(APPEND css "/* ${name} */\n${rules}")
endforeach()
name_by_content(STYLE viewer .css "${css}")
publish(static/${STYLE} "${css}")

# The icon is inside the page, as a data URL.
file(READ ${sources}/icon.svg ICON)
string(REGEX REPLACE "\n *" "" ICON "${ICON}")
string(REPLACE "\"" "'" ICON "${ICON}")
string(REPLACE "#" "%23" ICON "${ICON}")

# All profiles use the server's one static/, so that a browser fetches it once.
file(READ ${sources}/index.html template)
set(STATIC static)
string(CONFIGURE "${template}" page @ONLY)
publish(index.html "${page}")
set(STATIC ../../static)
string(CONFIGURE "${template}" page @ONLY)
publish(profile.html "${page}")

file(READ ${sources}/add_slash.js code)
name_by_content(SCRIPT add_slash .js "${code}")
publish(static/${SCRIPT} "${code}")
file(READ ${sources}/add_slash.html template)
string(CONFIGURE "${template}" page @ONLY)
publish(add_slash.html "${page}")

configure_file(${CMAKE_CURRENT_LIST_DIR}/files.c.in files.c @ONLY)
file(TOUCH ${CMAKE_CURRENT_BINARY_DIR}/files.c)
