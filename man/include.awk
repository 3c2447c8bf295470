# Copies a manual page. In place of a line "@include FILE [HEADING]" it puts that page of docs/,
# or that one section of it, as roff. It knows the Markdown that those pages use, and no more.

function replace(text, old, new,    at, done) {
    for (done = ""; (at = index(text, old)); text = substr(text, at + length(old)))
        done = done substr(text, 1, at - 1) new
    return done text
}

# So that what is copied from the page can be typed.
function literal(text) {
    text = replace(replace(text, "\\", "\\e"), "-", "\\-")
    return replace(replace(text, "'", "\\(aq"), "~", "\\(ti")
}

function without_links(text,    link, page) {
    while (match(text, /\[[^][]+\]\([^)]+\)/)) {
        split(substr(text, RSTART + 1, RLENGTH - 2), link, /\]\(/)
        page = link[2]
        sub(/#.*/, "", page)
        if (page != "" && page != link[1])
            link[1] = link[1] " (" page ")"
        text = substr(text, 1, RSTART - 1) link[1] substr(text, RSTART + RLENGTH)
    }
    return text
}

function prose(text,    parts, count, i, roff) {
    count = split(without_links(text), parts, "`")
    for (i = 1; i <= count; i++)
        roff = roff (i % 2 ? parts[i] : "\\fB" literal(parts[i]) "\\fR")
    return "\\&" roff
}

# Returns whether a block of this kind begins here.
function enter(kind) {
    if (kind == block)
        return 0
    if (block == "code")
        print ".EE\n.RE"
    block = kind
    return 1
}

# The first cell is the tag and the last is the text. Those between go by their column's title.
function row(line,    cells, count, i) {
    count = split(replace(line, "\\|", "\001"), cells, / *\| */) - 1
    for (i = 2; i <= count; i++)
        cells[i] = replace(cells[i], "\001", "|")
    if (enter("table")) {
        for (i = 2; i <= count; i++)
            titles[i] = cells[i]
    } else if (cells[2] !~ /^:?---/) {
        print ".TP\n" prose(cells[2]) "\n" prose(cells[count])
        for (i = 3; i < count; i++)
            if (cells[i] != "")
                print prose("(" titles[i] ": " cells[i] ")")
    }
}

function code(line) {
    if (enter("code"))
        print ".PP\n.RS 4\n.EX"
    print "\\&" literal(line)
}

function convert(line,    marker) {
    if (line ~ /^```/) {
        fenced = !fenced
    } else if (fenced) {
        code(line)
    } else if (line ~ /^    / && (block == "" || block == "code")) {
        code(substr(line, 5))
    } else if (line == "" || line ~ /^# /) {
        enter("")
    } else if (sub(/^#+ /, "", line)) {
        enter("")
        print ".SS " replace(line, "`", "")
    } else if (line ~ /^\|/) {
        row(line)
    } else if (match(line, /^(-|[0-9]+\.) /)) {
        enter("text")
        marker = line ~ /^-/ ? "\\(bu" : substr(line, 1, RLENGTH - 1)
        print ".IP " marker " 3\n" prose(substr(line, RLENGTH + 1))
    } else {
        if (enter("text"))
            print ".PP"
        sub(/^ +/, "", line)
        print prose(line)
    }
}

function insert(file, heading,    line, wanted, found) {
    wanted = heading == ""
    while ((getline line <file) > 0) {
        if (heading != "" && line ~ /^## /) {
            wanted = line == "## " heading
        } else if (wanted) {
            convert(line)
            found = 1
        }
    }
    close(file)
    enter("")
    if (!found) {
        print FILENAME ": " file " has no section \"" heading "\"" >"/dev/stderr"
        exit 1
    }
}

$1 == "@include" {
    insert(srcdir "/" $2, substr($0, length($1 " " $2 " ") + 1))
    next
}

{
    $0 = replace($0, "@docdir@", literal(docdir))
    $0 = replace($0, "@sysconfdir@", literal(sysconfdir))
    print replace($0, "@pkglibexecdir@", literal(pkglibexecdir))
}
