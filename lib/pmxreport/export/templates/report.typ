// The layout of the PDF. All content arrives as JSON; only `markup`, which pandoc wrote, is evaluated.
#let report = json(bytes(sys.inputs.content))
#let sans = ("Liberation Sans", "DejaVu Sans", ..report.fonts)
#let blue = rgb("#0645ad")
#let (paper-width, paper-height) = report.paper.map(side => side * 1pt)
#let (margin, size, inset) = ("margin", "size", "inset").map(name => report.lengths.at(name) * 1pt)
#let parts = report.sheets.map(sheet => sheet.parts).join()
#let small = text.with(font: sans, size: size)

// Pages

// The table that runs over the top (offset 0) or the foot (offset 1) of this page.
#let running-table(offset) = {
  let edge = here().page() + offset
  let next = query(<table_end>).find(end => end.location().page() >= edge)
  if next != none and locate(label(next.value.anchor)).page() < edge { next.value.label }
}

#let header = context if here().page() > 1 {
  let continued = running-table(0)
  if continued != none { place(bottom, dy: 16pt, small(size: 10pt, weight: "bold", continued + " (continued)")) }
  small(grid(
    columns: (1fr, auto),
    column-gutter: 2em,
    report.running_title,
    if report.front.draft { text(weight: "bold")[DRAFT] },
  ))
}

#let footer = context {
  let continued = running-table(1)
  if continued != none { place(top + right, dy: -17pt, small(style: "italic", continued + " continues on the next page.")) }
  small[pmxreport #report.version #h(1fr) Page #here().page() of #counter(page).final().first()]
}

#set document(title: report.title, author: report.front.authors)
#set text(font: ("Libertinus Serif", ..sans), size: 12pt, lang: "en")
#set par(leading: 0.52em, spacing: 0.95em)
#set list(indent: 0.3em, spacing: 0.7em)
#set enum(indent: 0.3em, spacing: 0.7em)
#set page(
  width: paper-width,
  height: paper-height,
  margin: (x: (paper-width - 6.5in) / 2, y: margin),
  header: header,
  footer: footer,
  header-ascent: 22pt,
  footer-descent: 22pt,
)
#set heading(numbering: none)
#show heading: set text(font: sans, size: 11pt)
#show heading: set block(above: 18pt, below: 10pt)
#show heading.where(level: 1): set text(size: 16pt)
#show heading.where(level: 1): set block(above: 26pt, below: 12pt)
#show heading.where(level: 2): set text(size: 12.5pt)
#show link: set text(fill: blue)
#show raw: set text(font: ("DejaVu Sans Mono", ..sans), size: 9.5pt)
#show math.equation.where(block: false): set text(top-edge: "bounds", bottom-edge: "bounds")
#set figure(numbering: none)
#show figure: set block(breakable: true)

// Prose

#let prose(markup) = eval(
  markup,
  mode: "markup",
  scope: (sect: sym.inter, horizontalrule: line(length: 100%, stroke: 0.5pt)),
)

#let prose-block(part, room) = {
  set table(stroke: (_, y) => if y == 0 { (top: 0.8pt) }, inset: (x: 5pt, y: 3.5pt))
  set table.hline(stroke: 0.5pt)
  show table: set text(font: sans, size: size)
  show table.cell.where(y: 0): strong
  show table: block.with(stroke: (bottom: 0.8pt))
  show figure: set align(left)
  show table: set align(left)
  // A formula cannot wrap, and would run off the page.
  show math.equation.where(block: true): it => context {
    let width = measure(it).width
    if width > room { scale(room / width * 100%, reflow: true, box(width: width, it)) } else { it }
  }
  block(sticky: part.leads, width: 100%, prose(part.markup))
}

// Tables

#let mark(marks) = if marks != "" { super(typographic: false, size: 7pt, marks) }

// The font kerns a pair of ones, which would put digits out of line. Typst fails on Hebrew without kerning.
#let tabular(cell) = if "11" in cell { show regex("11+"): set text(kerning: false); cell } else { cell }

// `tail` is room that the last row claims below itself, so that it stays on the page of the notes.
#let grid-of(panel, tail) = {
  let span = panel.widths.len()
  let cells = ()
  for (n, row) in panel.rows.enumerate(start: 1) {
    let first = row.cells.first() + mark(row.marks)
    if row.kind == "heading" {
      // As a header it repeats on the next page, and is never left alone at the foot of one.
      cells.push(table.header(level: 2, table.cell(colspan: span, align: left, inset: (top: 6pt), strong(first))))
      continue
    }
    if row.kind == "total" { cells.push(table.hline(stroke: 0.3pt + luma(150))) }
    let below = 3pt + if n == panel.rows.len() { tail } else { 0pt }
    let breakable = row.cells.any(cell => cell.len() > 600) // or a row taller than a page would be cut off
    cells.push(table.cell(breakable: breakable, inset: (left: inset + row.indent * 1pt, bottom: below), first))
    for i in range(1, span) {
      cells.push(table.cell(inset: (right: inset + row.paddings.at(i) * size, bottom: below), tabular(row.cells.at(i))))
    }
  }
  let spanners = panel.spanners.map(((name, count)) => table.cell(
    colspan: count,
    align: center + bottom,
    inset: (bottom: 0pt),
    if name != "" { block(width: 100%, stroke: (bottom: 0.4pt), inset: (bottom: 3pt), strong(name)) },
  ))
  table(
    columns: panel.widths.map(width => width * 1pt),
    stroke: none,
    inset: (x: inset, y: 3pt),
    align: panel.numeric.map(numeric => if numeric { right } else { left }),
    table.header(
      table.hline(stroke: 0.8pt),
      ..spanners,
      ..panel.headers.map(header => table.cell(align: bottom, strong(header))),
      table.hline(stroke: 0.5pt),
    ),
    ..cells,
    ..if tail == 0pt { (table.hline(stroke: 0.8pt),) },
  )
}

// A table that may break starts only where some of its rows fit.
#let grids(panels, tail) = for (n, panel) in panels.enumerate(start: 1) {
  let (first, last) = (n == 1, n == panels.len())
  let start = 12pt * calc.min(7, panel.rows.len() + 1)
  block(height: start, breakable: false, above: if first { 0pt } else { 14pt }, below: 0pt)
  v(-start)
  block(spacing: 0pt, grid-of(panel, if last { tail } else { 0pt }))
  if last and tail > 0pt { v(-tail) }
}

// Exhibits

#let apart(body, breakable: true) = {
  set text(font: sans, size: size)
  set par(leading: 0.5em, spacing: 0.65em)
  block(breakable: breakable, above: 16pt, below: 16pt, width: 100%, body)
}

#let caption(part) = block(sticky: true, breakable: false, below: 8pt, {
  // As a heading it gets a bookmark.
  show heading: it => block(below: 6.5pt, text(size: 10pt, it.body))
  [#heading(level: part.level, part.label + ". " + part.title)#label(part.anchor)]
  if part.caption != "" { par(part.caption) }
})

#let notes(part) = {
  for note in part.notes { par(if note.mark != "" { mark(note.mark) + " " } + note.text) }
  par(text(fill: luma(60), part.source))
}

#let height-of(body, room) = measure(apart(body), width: room).height

#let table-exhibit(part, room, height) = context {
  let rows = part.panels.map(panel => panel.rows.len()).sum()
  let below = height-of(notes(part), room)
  let tail = if rows > 0 { calc.min(below, 0.25 * height) + 6pt } else { 0pt }
  let whole = {
    caption(part)
    grids(part.panels, tail)
    block(above: 0pt, width: 100%, stroke: (top: 0.8pt), inset: (top: 6pt), {
      [#metadata((anchor: part.anchor, label: part.label))<table_end>]
      notes(part)
    })
  }
  apart(whole, breakable: rows > report.most_unbroken_rows or height-of(whole, room) > 0.6 * height)
}

#let picture(part, alt, shrink: 1) = image(bytes(part.svg), format: "svg", width: part.width * shrink * 1in, alt: alt)

// A figure is drawn at its final size. It shrinks only if it cannot share a page with its caption and `lead`.
#let figure-exhibit(part, room, height, lead) = context {
  let left = height - height-of(caption(part) + notes(part), room) - measure(lead, width: room).height - 36pt
  let shrink = calc.min(1, room / (part.width * 1in), left / measure(picture(part, none)).height)
  apart(breakable: shrink < 0.6, {
    caption(part)
    block(below: 6pt, picture(part, part.title, shrink: calc.max(shrink, 0.6)))
    notes(part)
  })
}

// Title page and contents

#let title-page = {
  set text(font: sans, size: 11pt)
  if report.front.draft { place(top + right, rect(inset: 8pt, stroke: 1.5pt, text(size: 14pt, weight: "bold")[DRAFT])) }
  v(2fr)
  block(below: 14pt, par(leading: 0.5em, text(size: 24pt, weight: "bold", report.title)))
  line(length: 100%, stroke: 1pt)
  grid(columns: (1.1in, 1fr), row-gutter: 0.9em, ..report.facts.map(((name, value)) => (strong(name), value)).flatten())
  v(3fr)
  if report.signers.len() > 0 {
    set text(size: 10pt)
    table(
      columns: (1.3in, 1.7in, 1fr, 1.1in),
      align: left + horizon,
      stroke: 0.5pt,
      inset: (_, y) => (x: 5pt, y: if y == 0 { 6pt } else { 14pt }),
      table.header(..("Role", "Name", "Signature", "Date").map(strong)),
      ..report.signers.map(signer => (table.cell(breakable: false, signer.role), signer.name, none, none)).flatten(),
    )
  }
  pagebreak()
}

#let entry(part, number, title, width) = block(above: 0.58em, breakable: false, link(label(part.anchor), grid(
  columns: (width, 1fr, 2em),
  align: (left, left, right + bottom),
  number,
  [#title #box(width: 1fr, line(length: 100%, stroke: (paint: blue, dash: "loosely-dotted", thickness: 0.8pt)))],
  context locate(label(part.anchor)).page(),
)))

#let contents = {
  set text(font: sans, size: 10pt)
  heading[Contents]
  for part in parts.filter(part => part.kind == "heading" and part.level <= if part.number == "" { 1 } else { 2 }) {
    set text(weight: "bold") if part.level == 1
    entry(part, part.number, prose(part.markup), 3em)
  }
  for (kind, name) in (("table", "Tables"), ("figure", "Figures")) {
    let exhibits = parts.filter(part => part.kind == kind and part.listed)
    if exhibits.len() > 0 { heading(level: 2, name) }
    for part in exhibits { entry(part, part.label, part.title, 5.5em) }
  }
}

// Body

#let writing(part, room) = if part.kind == "heading" {
  let title = prose(part.markup)
  [#heading(level: part.level, bookmarked: part.level <= 4, numbering: if part.number != "" { (..) => part.number }, title)#label(part.anchor)]
} else if part.kind == "prose" {
  prose-block(part, room)
} else {
  block(sticky: part.leads, if part.bullets { list(..part.paragraphs) } else { part.paragraphs.map(par).join() })
}

#let flow(parts, room, height) = {
  let lead = []
  for part in parts {
    if part.kind == "heading" and part.level == 1 and not part.flows { pagebreak(weak: true) }
    if part.kind in ("heading", "prose", "text") {
      let body = writing(part, room)
      body
      lead = if part.leads { lead + body } else { [] }
      continue
    }
    if part.kind == "contents" {
      pagebreak(weak: true)
      contents
    } else if part.kind == "picture" {
      block(picture(part, part.description))
    } else if part.kind == "figure" {
      figure-exhibit(part, room, height, lead)
    } else if part.kind == "table" {
      table-exhibit(part, room, height)
    } else {
      apart(grids(part.panels, 0pt))
    }
    lead = []
  }
}

#title-page
#for sheet in report.sheets {
  if sheet.turned {
    // It is bound at the top, where 3/4 in stays clear of the header too.
    let margins = (top: margin + 14pt, bottom: margin - 14pt, x: margin)
    page(flipped: true, margin: margins, flow(sheet.parts, paper-height - 2 * margin, paper-width - 2 * margin))
  } else {
    flow(sheet.parts, 6.5in, paper-height - 2 * margin)
  }
}
