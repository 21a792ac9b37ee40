# Run by CPack on the staged files, to put them as Debian's policy has them.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)

# The changelog of a native package is in Debian's form, and its release notes are NEWS. A build
# that sets SOURCE_DATE_EPOCH gets that date.
set(doc ${share}/doc/hearth)
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
set(maintainer "${CPACK_PACKAGE_CONTACT}")
if(NOT maintainer MATCHES ">$")
    string(APPEND maintainer " <>")
endif()
file(WRITE ${doc}/changelog "hearth (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium

  * NEWS.gz lists the changes, with their upgrade steps.

 -- ${maintainer}  ${date}
")
file(RENAME ${doc}/CHANGELOG.md ${doc}/NEWS)

file(GLOB pages ${share}/man/man1/*.1)
execute_process(COMMAND gzip -9n ${pages} ${doc}/changelog ${doc}/NEWS COMMAND_ERROR_IS_FATAL ANY)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
file(REMOVE_RECURSE ${share}/doc/hearth/licences)
execute_process(COMMAND chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_DIRECTORY}/usr
                COMMAND_ERROR_IS_FATAL ANY)
