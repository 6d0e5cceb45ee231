//! Lets a stored struct gain a field.

use serde::Deserialize;
use serde::de::{Error as _, SeqAccess};

/// A struct whose last field is there only if its first says so. Formats without names, such as bincode,
/// cannot tell otherwise, and would read past the end of version 1.
#[doc(hidden)]
#[macro_export]
macro_rules! with_optional_end {
    ($form:ident as $name:literal $($strictness:ident)? { $first:ident: $first_type:ty, $($field:ident: $type:ty),+; $last:ident: $last_type:ty } if $has_last:expr) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(remote = "Self", rename = $name $(, $strictness)?)]
        pub(crate) struct $form {
            $first: $first_type,
            $($field: $type,)+
            #[serde(default, skip_serializing_if = "Option::is_none")]
            $last: Option<$last_type>,
        }

        impl serde::Serialize for $form {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $form {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                use serde::de::value::MapAccessDeserializer;
                use serde::de::{MapAccess, SeqAccess, Visitor};

                use $crate::solver::optional_end::next;

                struct Fields;
                impl<'de> Visitor<'de> for Fields {
                    type Value = $form;

                    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                        f.write_str(concat!("struct ", $name))
                    }

                    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<$form, A::Error> {
                        $form::deserialize(MapAccessDeserializer::new(map))
                    }

                    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<$form, A::Error> {
                        let $first = next(&mut fields, stringify!($first))?;
                        $(let $field = next(&mut fields, stringify!($field))?;)+
                        let $last = if $has_last { next(&mut fields, stringify!($last))? } else { None };
                        Ok($form { $first, $($field,)+ $last })
                    }
                }
                let names = &[stringify!($first), $(stringify!($field),)+ stringify!($last)];
                deserializer.deserialize_struct($name, names, Fields)
            }
        }
    };
}

/// The next field of a struct that is stored without names.
pub fn next<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(
    fields: &mut A,
    name: &'static str,
) -> Result<T, A::Error> {
    fields.next_element()?.ok_or_else(|| A::Error::missing_field(name))
}
