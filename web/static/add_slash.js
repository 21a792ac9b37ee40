// Opens a share link that lost its last slash, which the viewer's relative URLs need.
location.replace(`${location.pathname}/${location.search}`);
