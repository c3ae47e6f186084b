// The layout of the PDF. All content arrives as JSON; only `markup`, which pandoc wrote, is evaluated.
#let report = json(bytes(sys.inputs.report))
#let sans = ("Liberation Sans", "DejaVu Sans")
#let blue = rgb("#0645ad")
#let (page-width, page-height, margin) = (8.5in, 11in, 1in)

#set document(title: report.title)
#set text(font: ("Libertinus Serif", ..sans), size: 12pt, lang: "en")
#set par(leading: 0.55em, spacing: 0.9em)
#set list(indent: 0.3em, spacing: 0.7em)
#set page(
  width: page-width,
  height: page-height,
  margin: margin,
  header: context if here().page() > 1 { text(font: sans, size: 9pt, report.title) },
  footer: context text(font: sans, size: 9pt)[
    pmxreport #report.version #h(1fr) Page #here().page() of #counter(page).final().first()
  ],
)
#show heading: set text(font: sans, size: 11pt)
#show heading: set block(above: 1.6em, below: 0.9em)
#show heading.where(level: 1): set text(size: 16pt)
#show heading.where(level: 2): set text(size: 12.5pt)
#show link: set text(fill: blue)
#show figure: set block(breakable: true)
#show table: set text(font: sans, size: 9pt)

#let prose(markup) = {
  set table(stroke: (_, y) => if y == 0 { (top: 0.8pt) }, inset: (x: 5pt, y: 3.5pt))
  set table.hline(stroke: 0.5pt)
  show table.cell.where(y: 0): strong
  show table: block.with(stroke: (bottom: 0.8pt))
  eval(markup, mode: "markup", scope: (sect: sym.inter, horizontalrule: line(length: 100%, stroke: 0.5pt)))
}

// Tables

#let (inset, indent) = (4pt, 7pt)
#let small(body) = text(font: sans, size: 9pt, body)
#let width-of(body) = measure(small(body)).width
#let widest(widths) = calc.max(0pt, ..widths)
#let longest-word(words) = widest(words.split(" ").map(word => width-of(strong(word))))

// The least and the natural width of each column. Numbers never wrap; text and headers may.
#let column-widths(part) = part.columns.enumerate().map(((i, column)) => {
  let cells = part.rows.zip(part.paddings).filter(((row, _)) => row.kind != "heading")
  let natural = widest(cells.map(((row, pads)) => {
    width-of(row.cells.at(i)) + pads.at(i) * 9pt + if i == 0 { indent + width-of(super(row.marks)) } else { 0pt }
  }))
  let least = if column.numeric { natural } else { calc.min(natural, 1.1in) }
  (
    least: calc.max(least, longest-word(column.header)) + 2 * inset + 0.1pt,
    natural: calc.max(natural, width-of(strong(column.header))) + 2 * inset + 0.1pt,
  )
})

#let fitted(widths, room) = {
  let (least, natural) = (widths.map(w => w.least).sum(), widths.map(w => w.natural).sum())
  if natural <= room { return widths.map(w => w.natural + (room - natural) / widths.len()) }
  let share = if natural > least { calc.max(0, (room - least) / (natural - least)) } else { 0 }
  widths.map(w => w.least + share * (w.natural - w.least))
}

#let grid-of(part, widths) = {
  let span = part.columns.len()
  let (cells, nested) = ((), false)
  for (row, pads) in part.rows.zip(part.paddings) {
    let first = row.cells.first() + if row.marks != "" { super(typographic: false, size: 7pt, row.marks) }
    if row.kind == "heading" {
      nested = true
      // As a header it repeats on the next page, and is never left alone at the foot of one.
      cells.push(table.header(level: 2, table.cell(colspan: span, align: left, inset: (top: 6pt), strong(first))))
      continue
    }
    if row.kind == "total" { cells.push(table.hline(stroke: 0.3pt + luma(150))) }
    cells.push(table.cell(breakable: false, inset: (left: inset + if nested { indent } else { 0pt }), first))
    for i in range(1, span) { cells.push(table.cell(inset: (right: inset + pads.at(i) * 9pt), row.cells.at(i))) }
  }
  let spanners = part.spanners.map(((name, count)) => table.cell(
    colspan: count,
    align: center + bottom,
    inset: (bottom: 0pt),
    if name != "" { block(width: 100%, stroke: (bottom: 0.4pt), inset: (bottom: 3pt), strong(name)) },
  ))
  table(
    columns: widths,
    stroke: none,
    inset: (x: inset, y: 3pt),
    align: part.columns.map(column => if column.numeric { right } else { left }),
    table.header(
      table.hline(stroke: 0.8pt),
      ..spanners,
      ..part.columns.map(column => table.cell(align: bottom, strong(column.header))),
      table.hline(stroke: 0.5pt),
    ),
    ..cells,
    table.hline(stroke: 0.8pt),
  )
}

// Exhibits

#let exhibit(part, body, room, height) = {
  let whole = {
    set text(font: sans, size: 9pt, kerning: false)
    set par(leading: 0.5em, spacing: 0.65em)
    block(sticky: true, breakable: false, below: 8pt)[
      #metadata(none)#label(part.anchor)
      #text(size: 10pt, weight: "bold", part.label + ". " + part.title)

      #part.caption
    ]
    block(below: 6pt, body)
    for note in part.notes { par(if note.mark != "" { super(typographic: false, size: 7pt, note.mark) + " " } + note.text) }
    par(text(fill: luma(70), part.source))
  }
  block(breakable: measure(whole, width: room).height > 0.8 * height, above: 16pt, below: 16pt, width: 100%, whole)
}

#let (text-width, text-height) = (page-width - 2 * margin, page-height - 2 * margin)
#let picture(part, alt) = image(bytes(part.svg), format: "svg", width: part.width * 1in, alt: alt)

#let table-exhibit(part) = context {
  let widths = column-widths(part)
  let least = widths.map(w => w.least).sum()
  assert(least <= text-height, message: part.label + " is too wide for a landscape page. Show fewer columns.")
  if least <= text-width {
    exhibit(part, grid-of(part, fitted(widths, text-width)), text-width, text-height)
  } else {
    page(flipped: true, exhibit(part, grid-of(part, fitted(widths, text-height)), text-height, text-width))
  }
}

// Title page and contents

#let entry(part, number, title, width) = block(above: 0.75em, link(label(part.anchor), grid(
  columns: (width, 1fr, 2em),
  align: (left, left, right + bottom),
  number,
  [#title #box(width: 1fr, repeat(gap: 0.2em)[.])],
  context locate(label(part.anchor)).page(),
)))

#{
  set text(font: sans, size: 10pt)
  v(2in)
  par(leading: 0.5em, text(size: 24pt, weight: "bold", report.title))
  line(length: 100%, stroke: 1pt)
  if report.data.len() > 0 { par("Data: " + report.data.join(", ")) }
  pagebreak()
  heading(numbering: none)[Contents]
  for part in report.parts.filter(part => part.kind == "heading" and part.level <= 2) {
    set text(weight: "bold") if part.level == 1
    entry(part, part.number, prose(part.markup), 3em)
  }
  for (kind, name) in (("table", "Tables"), ("figure", "Figures")) {
    let parts = report.parts.filter(part => part.kind == kind)
    if parts.len() > 0 { heading(level: 2, name) }
    for part in parts { entry(part, part.label, part.title, 5em) }
  }
}

// Body

#for (i, part) in report.parts.enumerate() {
  if part.kind == "heading" {
    if part.level == 1 { pagebreak(weak: true) }
    [#heading(level: part.level, numbering: (..) => part.number, prose(part.markup))#label(part.anchor)]
  } else if part.kind == "prose" {
    // A short introduction stays on the page of its exhibit.
    let next = report.parts.at(i + 1, default: (kind: none))
    block(sticky: next.kind in ("table", "figure") and part.markup.len() < 600, width: 100%, prose(part.markup))
  } else if part.kind == "text" {
    if part.bullets { list(..part.paragraphs) } else { part.paragraphs.map(par).join() }
  } else if part.kind == "picture" {
    block(picture(part, part.description))
  } else if part.kind == "figure" {
    context exhibit(part, picture(part, part.title), text-width, text-height * 2)
  } else {
    table-exhibit(part)
  }
}
