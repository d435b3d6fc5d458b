"""Small Office files and scanned PDFs."""

import io
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl

RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
WORD = f'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="{RELATION}"'
SLIDES = (
    'xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main" '
    f'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" xmlns:r="{RELATION}"'
)


def relations(**targets):
    """Each relation's id is its type."""
    rows = "".join(
        f'<Relationship Id="{kind}" Type="{RELATION}/{kind}" Target="{target}"'
        + (' TargetMode="External"/>' if "://" in target else "/>")
        for kind, target in targets.items()
    )
    return f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{rows}</Relationships>'


def package(main, parts):
    with ZipFile(data := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, xml in ({"_rels/.rels": relations(officeDocument=main)} | parts).items():
            archive.writestr(name, xml)
    return data.getvalue()


def run_of(text, style=""):
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def docx_of(*paragraphs, link="https://a.test/", footnote=""):
    """A paragraph is text, or XML that may refer to the relation "hyperlink" and to footnote 1."""
    body = "".join(f"<w:p>{text if text.startswith('<') else run_of(text)}</w:p>" for text in paragraphs)
    note = f'<w:footnote w:id="1"><w:p>{run_of(footnote)}</w:p></w:footnote>' if footnote else ""
    parts = {
        "word/document.xml": f"<w:document {WORD}><w:body>{body}</w:body></w:document>",
        "word/footnotes.xml": f"<w:footnotes {WORD}>{note}</w:footnotes>",
        "word/_rels/document.xml.rels": relations(hyperlink=link, footnotes="footnotes.xml"),
    }
    return package("word/document.xml", parts)


def pptx_of(text):
    shape = f"<p:sp><p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"
    slides = '<p:sldIdLst><p:sldId id="256" r:id="slide"/></p:sldIdLst>'
    parts = {
        "ppt/presentation.xml": f"<p:presentation {SLIDES}>{slides}</p:presentation>",
        "ppt/_rels/presentation.xml.rels": relations(slide="slides/slide1.xml"),
        "ppt/slides/slide1.xml": f"<p:sld {SLIDES}><p:cSld><p:spTree>{shape}</p:spTree></p:cSld></p:sld>",
    }
    return package("ppt/presentation.xml", parts)


def xlsx_of(*rows, **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    book.save(data := io.BytesIO())
    return data.getvalue()


def drawn_pdf_of(*pages):
    """A page is a list of None for a picture, or (points from the left, from the top, text, options)."""
    from matplotlib.backends.backend_pdf import PdfPages
    from matplotlib.figure import Figure

    with PdfPages(data := io.BytesIO()) as pdf:
        for page in pages:
            figure = Figure((500 / 72, 700 / 72))
            for item in page:
                if item is None:
                    axes = figure.subplots()
                    axes.imshow([[0, 1, 0], [1, 0, 1]])
                    axes.axis("off")
                else:
                    left, top, text, options = item
                    figure.text(left / 500, 1 - top / 700, text, **options)
            pdf.savefig(figure)
    return data.getvalue()
