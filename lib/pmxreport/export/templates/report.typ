// The layout of the PDF. All content arrives as JSON; only `markup`, which pandoc wrote, is evaluated.
#let report = json(bytes(sys.inputs.content))
#let sans = ("Liberation Sans", "DejaVu Sans", ..report.fonts)
#let blue = rgb("#0645ad")
#let (paper-width, paper-height) = report.paper.map(side => side * 1pt)
#let lengths = report.lengths.pairs().map(((name, value)) => (name, value * 1pt)).to-dict()
#let (margin, size, inset) = lengths
#let small = text.with(font: sans, size: size)
// The template is run twice: to measure each piece, and to draw the pages that were then filled with them.
#let measuring = "measure" in report

// Pages

#let header = context if here().page() > 1 {
  small(grid(
    columns: (1fr, auto),
    column-gutter: 2em,
    report.running_title,
    if report.front.draft { text(weight: "bold")[DRAFT] },
  ))
}

#let footer = context small[pmxreport #report.version #h(1fr) Page #here().page() of #counter(page).final().first()]

#set document(title: report.title, author: report.front.authors)
#set text(font: ("Libertinus Serif", ..sans), size: 12pt, lang: "en")
#set par(leading: 0.52em, spacing: 0.95em)
#set list(indent: 0.3em, spacing: 0.7em)
#set enum(indent: 0.3em, spacing: 0.7em)
#set page(
  width: paper-width,
  height: paper-height,
  margin: (x: (paper-width - 6.5in) / 2, y: lengths.upright),
  header: header,
  footer: footer,
  header-ascent: 20pt,
  footer-descent: 20pt,
)
#set heading(numbering: none)
#show heading: set text(font: sans, size: 11pt)
#show heading.where(level: 1): set text(size: 16pt)
#show heading.where(level: 2): set text(size: 12.5pt)
#show link: set text(fill: blue)
// A reference is not parted from its number.
#show link: it => { show regex("^(Table|Figure) \d+$"): box; it }
#show raw: set text(font: ("DejaVu Sans Mono", ..sans), size: 9.5pt)
#show math.equation.where(block: false): set text(top-edge: "bounds", bottom-edge: "bounds")
#set footnote.entry(indent: 0pt)
#show footnote.entry: set text(size: 10pt)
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
  prose(part.markup)
}

// Tables

#let mark(marks) = if marks != "" {
  super(typographic: false, size: size, baseline: -2.5pt, text(top-edge: 0pt, style: "italic", marks))
}

// The font kerns a pair of ones, which would put digits out of line. Typst fails on Hebrew without kerning.
#let tabular(cell) = if "11" in cell { show regex("11+"): set text(kerning: false); cell } else { cell }

#let grid-of(panel) = {
  let span = panel.widths.len()
  let cells = ()
  for (n, row) in panel.rows.enumerate() {
    let first = row.cells.first() + mark(row.marks)
    if row.kind != "body" and n > 0 { cells.push(table.hline(stroke: 0.3pt + luma(150))) }
    if row.kind == "heading" {
      cells.push(table.cell(colspan: span, align: left, inset: (top: lengths.pad + lengths.heading), strong(first)))
      continue
    }
    cells.push(table.cell(inset: (left: inset + row.indent * 1pt), first))
    for i in range(1, span) {
      cells.push(table.cell(inset: (right: inset + row.paddings.at(i) * size), tabular(row.cells.at(i))))
    }
  }
  let spanners = panel.spanners.map(((name, count)) => table.cell(
    colspan: count,
    align: center + bottom,
    inset: (bottom: 0pt),
    if name != "" { block(width: 100%, stroke: (bottom: 0.4pt), inset: (bottom: 3pt), strong(name)) },
  ))
  if panel.at("again", default: "") != "" {
    block(height: lengths.again, spacing: 0pt, text(size: 10pt, weight: "bold", panel.again + " (continued)"))
  }
  block(spacing: 0pt, table(
    columns: panel.widths.map(width => width * 1pt),
    stroke: none,
    inset: (x: inset, y: lengths.pad),
    align: panel.numeric.map(numeric => if numeric { right } else { left }),
    table.header(
      table.hline(stroke: 0.8pt),
      ..spanners,
      ..panel.headers.map(header => table.cell(align: bottom, strong(header))),
      table.hline(stroke: 0.5pt),
    ),
    ..cells,
    table.hline(stroke: 0.8pt),
  ))
  // It may hang into the margin.
  if panel.at("more", default: "") != "" { place(right, dy: 5pt, emph(panel.more + " continues on the next page.")) }
}

// Exhibits

#let caption(part) = {
  // As a heading it gets a bookmark.
  show heading: it => block(below: 6.5pt, text(size: 10pt, it.body))
  [#heading(level: part.level, bookmarked: part.bookmarked, part.label + ". " + part.title)#label(part.anchor)]
  if part.caption != "" { par(part.caption) }
}

#let notes(part) = {
  for note in part.notes { par(if note.mark != "" { mark(note.mark) + " " } + note.text) }
  par(text(fill: luma(60), part.source))
}

// A figure is drawn at its final size. It shrinks only if it cannot share a page with its caption.
#let picture(part, room) = {
  let width = calc.min(room, part.width * 1in) * part.at("shrink", default: 1)
  image(bytes(part.svg), format: "svg", width: width, alt: part.title)
}

#let exhibit(part, room) = {
  set text(font: sans, size: size, top-edge: lengths.edge)
  set par(leading: lengths.leading, spacing: 0.65em)
  if part.kind == "grid" { grid-of(part) }
  if part.kind in ("caption", "figure") { caption(part) }
  if part.kind == "figure" { block(above: 8pt, below: 6pt, if not measuring { picture(part, room) }) }
  if part.kind in ("notes", "figure") { notes(part) }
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

#let page-of(anchor) = if measuring [0] else { context locate(label(anchor)).page() }

#let entry(part) = {
  set text(font: sans, size: 10pt, weight: if part.bold { "bold" } else { "regular" })
  set par(leading: 0.4em)
  let dots = box(width: 1fr, line(length: 100%, stroke: (paint: blue, dash: "loosely-dotted", thickness: 0.8pt)))
  link(label(part.anchor), grid(
    columns: (3em, 1fr, 2em),
    align: (left, left, right + bottom),
    part.number,
    [#if "title" in part { part.title } else { prose(part.markup) } #dots],
    page-of(part.anchor),
  ))
}

// Body

#let draw(part, room) = if part.kind == "heading" {
  let numbering = if part.number != "" { (..) => part.number }
  let title = heading(level: part.level, bookmarked: part.level <= 4, numbering: numbering, prose(part.markup))
  if part.anchor == "" { title } else [#title#label(part.anchor)]
} else if part.kind == "prose" {
  prose-block(part, room)
} else if part.kind == "entry" {
  entry(part)
} else if part.kind == "pointer" {
  par[See #link(label(part.anchor), part.label) on page #page-of(part.anchor).]
} else if part.kind == "picture" {
  if not measuring { picture(part, room) }
} else {
  exhibit(part, room)
}

#let flow(pages, room) = for (n, parts) in pages.enumerate() {
  if n > 0 { pagebreak() }
  for part in parts { block(above: part.gap * 1pt, below: 0pt, width: 100%, breakable: part.flows, draw(part, room)) }
}

#if measuring {
  show link: it => it.body
  // A footnote takes its room, and that of the rule above it, on the page of its paragraph.
  show footnote: it => block(inset: (top: 8pt), text(size: 10pt, [00 #it.body]))
  let height(body, room) = measure(block(width: room, body)).height.pt()
  context [#metadata(report.measure.map(((part, room)) => (
    height(draw(part, room * 1pt), room * 1pt),
    if "svg" in part { measure(picture(part, room * 1pt)).height.pt() } else { 0 },
  )))<answer>]
} else {
  title-page
  for sheet in report.sheets {
    if sheet.turned {
      // It is bound at the top, where 3/4 in stays clear of the header too.
      let margins = (top: margin + 14pt, bottom: margin - 14pt, x: margin)
      page(flipped: true, margin: margins, flow(sheet.pages, paper-height - 2 * margin))
    } else {
      flow(sheet.pages, 6.5in)
    }
  }
}
