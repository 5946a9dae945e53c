//! Every policy that the program prints can be given back to it.

use crate::penalties::HEADER;
use crate::support::{Desk, assert_close, number};

/// States count from 1, and each has other action ids.
const UNEVEN: &str = "1,2,1,1,1\n1,7,2,1,0\n2,0,1,1,-inf\n2,5,2,0.9,3\n2,5,3,0.1,3\n\
                      3,0,1,1,0\n3,2,2,0.5,1\n3,2,1,0.5,1\n3,7,3,1,0.5\n";
const NAMED: &str = r#"
    states = ["worn out", "new"]
    actions."worn out"."keep going" = { reward = 0.2, next = [1, 0] }
    actions."worn out".replace = { reward = -1, next = [0, 1] }
    actions.new.run = { reward = 2, next = [0.25, 0.75] }
"#;

#[test]
fn printed_policies_come_back_with_their_gain() {
    let desk = Desk::new();
    desk.write("m.csv", format!("{HEADER}\n{UNEVEN}")).write("m.toml", NAMED);
    let numerals = NAMED.replace("\"keep going\"", "1").replace("replace", "2").replace("run", "1");
    desk.write("numerals.toml", numerals);
    for model in ["m.csv", "m.toml", "numerals.toml", "ride-hailing"] {
        let subject = format!("{model} --set tv --radius 0.05");
        let commands = [
            "solve",
            "solve --policy uniform",
            "learn --iterations 64",
            "learn --algorithm actor-critic --iterations 4",
        ];
        for command in commands {
            let command = format!("{command} {subject}");
            let output = desk.json(&command);
            let mut forms = vec![("p.txt", desk.run(&command).out)];
            if !output["policy"].is_null() {
                forms.extend([
                    ("p.json", output.to_string()),
                    ("p.json", output["policy"].to_string()),
                ]);
            }
            for (name, text) in forms {
                let again =
                    desk.write(name, &text).json(&format!("solve {subject} --policy {name}"));
                assert_close(&[number(&again["gain"])], &[number(&output["gain"])], 1e-6);
            }
        }
    }
}

#[test]
fn outputs_keep_the_authors_action_numbers() {
    let desk = Desk::new();
    let solved =
        desk.write("m.csv", format!("{HEADER}\n{UNEVEN}")).json("solve m.csv --set tv --radius 0");
    assert_eq!(solved["policy"], serde_json::json!([7, 5, 2]));
    assert_eq!(solved["actions"][1], serde_json::json!([null, null, 5]));
    desk.write("p.json", "[7, 0, 2]");
    desk.refuses(
        "solve m.csv --set tv --radius 0 --policy p.json",
        &["action 0", "state 2 has only 5"],
    );
}
