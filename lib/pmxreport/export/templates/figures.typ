// Each figure on a page of its own size, to be drawn as a picture.
#let content = json(bytes(sys.inputs.content))
#set page(width: auto, height: auto, margin: 0pt)
#set text(font: ("Liberation Sans", "DejaVu Sans", ..content.fonts))
#for (svg, width) in content.figures { page(image(bytes(svg), format: "svg", width: width * 1in)) }
