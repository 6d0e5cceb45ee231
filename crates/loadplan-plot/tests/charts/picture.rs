use roxmltree::{Document, Node};

pub struct Picture<'a>(pub Document<'a>);

#[derive(Debug)]
pub struct Text {
    pub content: String,
    pub x: f64,
    pub y: f64,
}

#[derive(Debug)]
pub struct Tile {
    pub colour: String,
    pub left: f64,
    pub right: f64,
    pub top: f64,
    pub bottom: f64,
}

impl<'a> Picture<'a> {
    pub fn new(svg: &'a str) -> Self {
        let document = Document::parse(svg).unwrap();
        for attribute in document.descendants().flat_map(|node| node.attributes()) {
            assert!(!attribute.value().contains("NaN") && !attribute.value().contains("inf"));
        }
        Self(document)
    }

    pub fn height(&self) -> f64 {
        number(self.0.root_element(), "height")
    }

    pub fn of_class(&self, class: &str) -> impl Iterator<Item = Node<'_, 'a>> {
        self.0.descendants().filter(move |node| node.attribute("class") == Some(class))
    }

    pub fn texts(&self, class: &str) -> Vec<Text> {
        let text = |node: Node| Text {
            content: content(node),
            x: number(node, "x"),
            y: number(node, "y"),
        };
        self.of_class(class).map(text).collect()
    }

    pub fn contents(&self, class: &str) -> Vec<String> {
        self.of_class(class).map(content).collect()
    }

    /// The colour of the symbol before `name` in the legend.
    pub fn colour_of(&self, name: &str) -> String {
        let label = self.of_class("legend").find(|&node| content(node) == name).unwrap();
        let symbol = label.prev_sibling_element().unwrap();
        symbol.descendants().find_map(|node| node.attribute("stroke")).unwrap().to_owned()
    }

    /// From back to front.
    pub fn paths(&self, class: &str) -> Vec<Node<'_, 'a>> {
        let all = self.of_class(class).flat_map(|group| group.descendants());
        all.filter(|node| node.has_tag_name("path")).collect()
    }

    /// From back to front.
    pub fn tiles(&self, class: &str) -> Vec<Tile> {
        let mut tiles = Vec::new();
        for path in self.paths(class) {
            let half = number(path, "stroke-width") / 2.0;
            tiles.extend(coordinates(path).chunks(3).map(|line| Tile {
                colour: path.attribute("stroke").unwrap().to_owned(),
                left: line[0],
                right: line[0] + line[2],
                top: line[1] - half,
                bottom: line[1] + half,
            }));
        }
        tiles
    }

    /// The straight pieces of the lines in a group.
    pub fn segments(&self, class: &str) -> Vec<[(f64, f64); 2]> {
        let mut segments = Vec::new();
        for piece in
            self.paths(class).iter().flat_map(|path| path.attribute("d").unwrap().split('M'))
        {
            let words = piece.split(['z', ',', ' ']).filter(|word| !word.is_empty());
            let numbers: Vec<f64> = words.map(|word| word.parse().unwrap()).collect();
            let ends = numbers.windows(4).step_by(2);
            segments.extend(ends.map(|ends| [(ends[0], ends[1]), (ends[2], ends[3])]));
        }
        segments
    }

    /// As [`x_of`](Self::x_of), for the y axis.
    pub fn y_of(&self, value: f64) -> f64 {
        let ticks = self.texts("y-tick");
        // A label's baseline lies this far below its tick.
        let [(y0, v0), (y1, v1)] =
            [&ticks[0], &ticks[ticks.len() - 1]].map(|tick| (tick.y - 4.7, tick.value()));
        y0 + (value - v0) / (v1 - v0) * (y1 - y0)
    }

    /// Where a reader who goes by the ticks of a linear x axis finds `value`.
    pub fn x_of(&self, value: f64) -> f64 {
        let ticks = self.texts("x-tick");
        let [(x0, v0), (x1, v1)] =
            [&ticks[0], &ticks[ticks.len() - 1]].map(|tick| (tick.x, tick.value()));
        x0 + (value - v0) / (v1 - v0) * (x1 - x0)
    }
}

impl Text {
    pub fn value(&self) -> f64 {
        self.content.parse().unwrap()
    }
}

pub fn content(node: Node) -> String {
    node.text().unwrap_or_default().trim_matches('\n').to_owned()
}

pub fn coordinates(path: Node) -> Vec<f64> {
    let words = path.attribute("d").unwrap().split(['M', 'h', 'z', ',', ' ']);
    words.filter(|word| !word.is_empty()).map(|word| word.parse().unwrap()).collect()
}

pub fn number(node: Node, name: &str) -> f64 {
    node.attribute(name).unwrap().parse().unwrap()
}
